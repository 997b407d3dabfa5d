"""Reading a long list through a script that takes a portion of it at each call. See `lib/portions.lua`."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Generic, TypedDict, TypeVar

from postroom.core.journal.script import Reply, ScriptCall

Item = TypeVar("Item")
Found = TypeVar("Found")

_MOST = 200


class Portion(TypedDict, Generic[Found]):
    # How many of the items the script dealt with, and what it found for them.
    taken: int
    found: Sequence[Found]


def each(
    run: Callable[[ScriptCall[Portion[Found]]], Portion[Found]],
    items: Sequence[Item],
    script: Callable[[Sequence[Item]], ScriptCall[Portion[Found]]],
) -> Iterator[Sequence[Found]]:
    """What each call finds. The next is made only when it is asked for."""
    done = 0
    while done < len(items):
        portion = run(script(items[done : done + _MOST]))
        done += portion["taken"]
        yield portion["found"]


async def read_all(
    read: Callable[[ScriptCall[Portion[Found]]], Awaitable[Reply[Portion[Found]]]],
    items: Sequence[Item],
    script: Callable[[Sequence[Item]], ScriptCall[Portion[Found]]],
) -> Reply[list[Found]]:
    """All that the calls find. There is a call even for no items, since it checks the caller's token."""
    found: list[Found] = []
    done = 0
    while True:
        reply = await read(script(items[done : done + _MOST]))
        found += reply.result["found"]
        done += reply.result["taken"]
        if done >= len(items):
            return Reply(found, reply.now_ms, reply.ample_at, reply.naming)
