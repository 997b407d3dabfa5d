"""Who is waiting on whom, and which work will not go on until a person steps in."""

from dataclasses import dataclass

from postroom.core.journal import steps
from postroom.core.operation import Call
from postroom.core.work import scripts

# For how long a task that has ended is listed. A week outlasts a weekend.
ENDED_DAYS = 7
_ENDED_MS = ENDED_DAYS * 86_400_000


@dataclass(frozen=True, slots=True)
class OpenItem:
    """An open question or task. `trouble` is None if it is on its way, or if the caller could do nothing about it.

    yours        the caller must answer it or do it
    dead_end     it waits for a task that has ended without being completed
    set_aside    a task that its holder has quarantined, or every recipient has
    lapsed       its claim has lapsed, and nobody has claimed it since
    gone         its holder neither calls nor is connected
    stale        it is from before the session of its holder, or of every recipient
    unattended   all who could take it up or answer are gone
    """

    seq: int
    # A task's list on the board, or `questions`.
    column: str
    # Who must act next.
    owing: list[str]
    trouble: str | None


async def open_work(call: Call) -> list[OpenItem]:
    """All that the caller may read, oldest first. A question that every recipient has set aside is not open."""
    items: list[OpenItem] = []
    asked = scripts.list_open_work()
    while True:
        reply = await call.read(asked)
        step = reply.result
        items += [
            OpenItem(one["seq"], one["column"], reply.naming.all(one["owing"]), one.get("trouble"))
            for one in step["found"]
        ]
        if "sender" not in step:
            return sorted(items, key=lambda item: item.seq)
        asked = scripts.list_open_work(sender=step["sender"], after=step["after"])


async def ended(call: Call, limit: int, *, unsettled: bool = False) -> list[int]:
    """The seqs of the tasks that ended last. With `unsettled`, only failures that the caller has yet to deal with."""
    asked = scripts.list_ended(within_ms=_ENDED_MS, limit=limit, unsettled=unsettled)
    return list((await steps.run_whole(call.read, asked)).result["seqs"])


async def dismiss_failure(call: Call, id: str) -> None:
    await call.change(scripts.dismiss_failure(id=id, within_ms=_ENDED_MS))


async def asked_of_caller(call: Call) -> scripts.Asked:
    return (await call.read(scripts.count_asked())).result
