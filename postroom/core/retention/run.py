"""One run of retention, in bounded steps. It may be cut off anywhere, and any number may go on at once."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from itertools import accumulate
from typing import NamedTuple, Self

from postroom.core.errors import TryLater
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.journal.script import Reply, Result, ScriptCall
from postroom.core.model import times
from postroom.core.retention import scripts
from postroom.core.retention.responses import Erased
from postroom.core.retention.shown import Shown

_STEP_MESSAGES = 100
_STEP_BYTES = 2**18
_BUSY_SECONDS = 0.2


class Stretch(NamedTuple):
    """Between two seqs, the messages that a run has looked at and left."""

    after: int
    through: int
    kept: list[int]


class Run:
    def __init__(self, journal: AsyncJournal, cutoff: scripts.Cutoff, shown: Shown, *, dry: bool) -> None:
        self._journal, self._cutoff, self._shown, self._dry = journal, cutoff, shown, dry
        before = times.rfc3339(cutoff["before"])
        self.totals: Erased = {"dry_run": dry, "before": before, "messages": 0, "bytes": 0, "kept": 0}

    @classmethod
    async def begin(cls, journal: AsyncJournal, age_ms: int, shown: Shown, *, dry: bool = False) -> Self:
        # In this order, a prerequisite that ends after open work was read is too young to lose its result.
        cutoff = await _patiently(journal.read, scripts.find_cutoff(age_ms=age_ms))
        await shown.refresh(journal)
        return cls(journal, cutoff, shown, dry=dry)

    async def walk(self, after: int = 0, *, kept_through: int | None = None) -> AsyncIterator[Stretch]:
        """Erases what is due among the old mail after a seq, or only among what earlier rounds kept up to one."""
        only_kept, cuts = kept_through is not None, self._cutoff["cuts"]
        last = self._cutoff["last"] if kept_through is None else kept_through
        while after < last:
            asked = scripts.find_finished(cuts=cuts, after=after, last=last, only_kept=only_kept)
            found = await _patiently(self._journal.read, asked)
            kept = [*found["kept"], *await self._erase(list(found["finished"]))]
            self.totals["kept"] += len(kept)
            yield Stretch(after, found["through"], kept)
            after = found["through"]

    async def _erase(self, left: list[scripts.Finished]) -> list[int]:
        """Gives the seqs of those that stay, since open work shows them. Each step may find more such work."""
        kept: list[int] = []
        while True:
            kept += [one["seq"] for one in left if one["seq"] in self._shown]
            if not (left := [one for one in left if one["seq"] not in self._shown]):
                return kept
            taken, erased = (len(left), left) if self._dry else await self._step(left)
            self.totals["messages"] += len(erased)
            self.totals["bytes"] += sum(one["text"] + one["attached"] for one in erased)
            left = left[taken:]

    async def _step(self, left: Sequence[scripts.Finished]) -> tuple[int, list[scripts.Finished]]:
        """How many of these it has dealt with, and those that it erased."""
        sizes = accumulate(one["text"] for one in left[: _STEP_MESSAGES - 1])
        some = left[: 1 + sum(size < _STEP_BYTES for size in sizes)]
        asked = scripts.erase_finished(seqs=[one["seq"] for one in some], seen=self._shown.through)
        done = await _patiently(self._journal.change, asked)
        self._shown.take_in(done["since"])
        return done["taken"], [one for one in some if one["seq"] in done["erased"]]


async def _patiently(
    run: Callable[[ScriptCall[Result]], Awaitable[Reply[Result]]], script: ScriptCall[Result]
) -> Result:
    """Old mail comes back to Redis to be purged, perhaps faster than it can leave. Its moves can hold up a read too."""
    while True:
        try:
            return (await run(script)).result
        except TryLater as error:
            if error.code != "journal_busy":
                raise
        await asyncio.sleep(_BUSY_SECONDS)
