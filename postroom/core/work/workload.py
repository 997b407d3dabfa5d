"""Who is waiting on whom, and which work will not go on until a person steps in."""

from dataclasses import dataclass
from typing import get_args

from postroom.core.journal import steps
from postroom.core.model.naming import Naming
from postroom.core.model.vocabulary import Priority
from postroom.core.operation import Call
from postroom.core.work import scripts

# For how long a task that has ended is listed. A week outlasts a weekend.
_ENDED_MS = 7 * 86_400_000
_PRIORITIES = get_args(Priority)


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
    ignored      somebody is there, but has long neither claimed nor answered it
    """

    seq: int
    # A task's list on the board, or `questions`.
    column: str
    holder: str | None
    # Who must act next.
    owing: list[str]
    trouble: str | None

    @property
    def agents(self) -> set[str]:
        """Those whose work it is."""
        return {*self.owing, *filter(None, [self.holder])}


async def open_work(call: Call, *, patience_seconds: int = 3600) -> list[OpenItem]:
    """All that the caller may read, by priority and then age. A question that all have set aside is not open."""
    found: list[scripts.OpenItem] = []
    sender, after = None, None
    while True:
        reply = await call.read(
            scripts.list_open_work(patience_ms=patience_seconds * 1000, sender=sender, after=after)
        )
        found += reply.result["found"]
        if not (sender := reply.result.get("sender")):
            break
        after = reply.result["after"]
    found.sort(key=lambda one: (-_PRIORITIES.index(one.get("priority", "normal")), one["seq"]))
    return [_item(one, reply.naming) for one in found]


def _item(found: scripts.OpenItem, naming: Naming) -> OpenItem:
    holder = naming(found["holder"]) if "holder" in found else None
    return OpenItem(found["seq"], found["column"], holder, naming.all(found["owing"]), found.get("trouble"))


async def ended(call: Call, limit: int, *, unsettled: bool = False) -> list[int]:
    """The seqs of the tasks that ended last. With `unsettled`, only failures that the caller has yet to deal with."""
    asked = scripts.list_ended(within_ms=_ENDED_MS, limit=limit, unsettled=unsettled)
    return list((await steps.run_whole(call.read, asked)).result["seqs"])


async def dismiss_failure(call: Call, id: str) -> None:
    await call.change(scripts.dismiss_failure(id=id, within_ms=_ENDED_MS))


async def asked_of_caller(call: Call) -> scripts.Asked:
    return (await call.read(scripts.count_asked())).result
