"""The tasks that one task waits for, and those that wait for it, however indirectly."""

import asyncio
from dataclasses import dataclass

from postroom.core.journal import steps
from postroom.core.operation import Call
from postroom.core.work import scripts


@dataclass(frozen=True, slots=True)
class Dependencies:
    # By seq, each task's prerequisites among these tasks.
    needs: dict[int, list[int]]
    # Whether the caller may read more of them than these, which are the nearest.
    cut: bool


async def around(call: Call, seq: int, most: int) -> Dependencies:
    """Up to `most` tasks on each side. The caller must be one who may read the task itself."""
    links: dict[int, scripts.Dependencies] = {}

    async def look_at(one: int) -> None:
        asked = scripts.find_dependencies(seq=one, most=most + 1)
        links[one] = (await steps.run_whole(call.read, asked)).result

    await look_at(seq)
    cut = False
    for upwards in (True, False):
        edge, room = [seq], most
        while edge:
            beyond = (links[one]["prerequisites" if upwards else "dependents"] for one in edge)
            new = list(dict.fromkeys(one for some in beyond for one in some if one not in links))
            edge, cut = new[:room], cut or len(new) > room
            room -= len(edge)
            await asyncio.gather(*map(look_at, edge))
    needs = {one: [each for each in links[one]["prerequisites"] if each in links] for one in sorted(links)}
    return Dependencies(needs, cut)
