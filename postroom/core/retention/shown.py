"""The messages that open work shows, which retention must leave."""

from collections.abc import Iterable

from postroom.core.journal import portions
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.retention import scripts


class Shown:
    """It is kept outside the journal, so that a dry run writes nothing. It grows with open work, not with mail.

    The field `holders` cannot stand in for it, since it counts only the work that a move has passed.
    """

    def __init__(self) -> None:
        # All open work up to this seq is known.
        self.through = 0
        self._work: set[int] = set()
        self._shown: set[int] = set()

    def __contains__(self, seq: int) -> bool:
        return seq in self._shown

    async def refresh(self, journal: AsyncJournal) -> None:
        """Forgets the work that has ended, and reads only the mail that it has not read before."""
        still = await portions.read_all(
            journal.read, list(self._work), lambda seqs: scripts.check_showing(seqs=seqs)
        )
        self._work, self._shown = set(), set()
        self._add(still.result)
        more = True
        while more:
            self.take_in(looked := (await journal.read(scripts.find_showing(after=self.through))).result)
            more = looked["more"]

    def take_in(self, looked: scripts.Looked) -> None:
        self._add(looked["found"])
        self.through = looked["through"]

    def _add(self, found: Iterable[scripts.Showing]) -> None:
        for one in found:
            self._work.add(one["seq"])
            self._shown.update(one["shows"])
