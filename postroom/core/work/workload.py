"""Who is waiting on whom."""

from dataclasses import dataclass

from postroom.core.agents import roster
from postroom.core.agents.responses import Agent
from postroom.core.mailbox import rendering
from postroom.core.mailbox.responses import Message
from postroom.core.operation import Call
from postroom.core.work import scripts


@dataclass(frozen=True, slots=True)
class Owed:
    """An agent's open questions and tasks: the stale ones, then the others, each oldest first."""

    agent: Agent
    open: int
    stale: int
    messages: list[Message]


async def open_work(call: Call) -> tuple[list[Owed], list[Message]]:
    """What each readable mailbox owes, those with stale or the oldest work first, and what the caller awaits."""
    owed: list[Owed] = []
    after, room = "", 500
    while True:
        reply = await call.read(scripts.list_open_work(each=20, most=room, after=after))
        for one in reply.result["owed"]:
            shown = await rendering.complete(call, one["messages"], reply, full=False)
            owed.append(Owed(roster.shape(one["agent"], reply.naming), one["open"], one["stale"], shown))
            room -= len(one["messages"])
        if "last" not in reply.result:
            break
        after = reply.result["last"]
    owed.sort(
        key=lambda one: (not one.stale, -max((message["age_seconds"] for message in one.messages), default=0))
    )
    return owed, await rendering.complete(call, reply.result["awaiting"], reply, full=False)
