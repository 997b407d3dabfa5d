"""What a job needs of a view."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from postroom.core.journal.blocking import Journal
from postroom.core.mailbox.stored import StoredMessage
from postroom.core.model import vocabulary
from postroom.core.pipeline.scripts import find_unsettled


@dataclass(frozen=True, slots=True)
class Discrepancy:
    """A difference from the journal. A message's is repaired by writing its `seq` again; any other has a `repair`."""

    kind: Literal["missing", "extra"]
    what: str
    message_id: str | None = None
    seq: int | None = None
    repair: Callable[[], object] | None = None


class View(Protocol):
    @property
    def name(self) -> vocabulary.View: ...

    # How many messages to write at once, so that live mail never waits long behind a job.
    repair_batch: int

    def claim(self, through_seq: int = 0) -> None: ...

    def drop(self) -> None: ...

    def settled(self, messages: Sequence[StoredMessage]) -> list[StoredMessage]:
        """Those that the stage is done with. The others are on their way, and are no fault."""

    def faults(self, messages: Sequence[StoredMessage]) -> list[Discrepancy]: ...

    def repair(self, seqs: Collection[int]) -> None:
        """Write these messages, with the stages' own handlers."""

    def extras(self, cursor: str | None) -> tuple[list[Discrepancy], str | None]:
        """One page of the scan for what belongs to no message. It ends when the cursor is None again."""


def unsettled(journal: Journal, stage: str, seqs: Collection[int]) -> set[int]:
    return set(journal.run(find_unsettled(stage=stage, seqs=list(seqs))))
