"""What a job needs of a view, and how the journal learns what a view holds."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, Protocol

from postroom.core.errors import TryLater
from postroom.core.journal.blocking import Journal
from postroom.core.mailbox.stored import StoredMessage
from postroom.core.model import vocabulary
from postroom.core.pipeline.scripts import count_losses, find_unsettled, note_projected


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


@contextmanager
def projecting(
    journal: Journal,
    view: str,
    messages: Sequence[StoredMessage] = (),
    *,
    agents: Sequence[str] = (),
    through_seq: int | None = None,
    line: str | None = None,
) -> Iterator[dict[int, int]]:
    """When the block ends, notes that the view holds these messages, as they were loaded, and these agents.

    The block may fill in, by seq, how many chunks lack their vectors. Those messages then join `line`.

    Raises TryLater if the view was emptied meanwhile, since the block's write may have gone with it.
    """
    losses = journal.run(count_losses(view=view))
    unembedded: dict[int, int] = {}
    yield unembedded
    written = [(message.seq, message.text_version) for message in messages]
    if not journal.run(
        note_projected(
            view=view,
            losses=losses,
            written=written,
            agents=agents,
            through=through_seq,
            unembedded=list(unembedded.items()),
            line=line,
        )
    ):
        raise TryLater(f"The {view} was emptied during a write, which will be made again.", code="rebuilding")
