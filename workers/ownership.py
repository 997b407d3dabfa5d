"""No view is written to before it is known to be this journal's, and none loses data unnoticed."""

import logging
from dataclasses import replace
from typing import Protocol

from postroom.core.errors import TryLater, WrongJournal
from postroom.core.journal.blocking import Journal
from postroom.core.journal.formats import FORMAT
from postroom.core.model.vocabulary import View
from postroom.core.pipeline import scripts
from postroom.core.pipeline.checkpoints import Checkpoint
from postroom.core.pipeline.job_state import backfill_of

log = logging.getLogger("postroom.workers")


class Checkpointed(Protocol):
    def checkpoint(self) -> Checkpoint | None: ...
    def set_checkpoint(self, checkpoint: Checkpoint) -> None: ...


def rebuild_hint(view: str) -> str:
    return (
        f"Point Postroom at the right journal, or run `postroom rebuild {view}` to remake it from this one."
    )


def claim(journal: Journal, view: View, store: Checkpointed, *, through_seq: int = 0) -> None:
    """Raise WrongJournal for another journal's view. Otherwise advance its checkpoint, or give it its first."""
    # A write advances the view's checkpoint first, and the journal's `written_through` after it. They are read in the
    # opposite order, so that a write in between cannot look like a loss.
    known = journal.run(scripts.read_view_progress(view=view, seq=through_seq))
    if known["dropping"]:
        raise TryLater(f"The {view} is being emptied for a rebuild.", code="rebuilding")
    try:
        checkpoint = _own_checkpoint(journal, view, store)
    except WrongJournal:
        if journal.run(scripts.read_view_progress(view=view, foreign=True))["dropping"]:
            raise TryLater(f"The {view} is about to be rebuilt.", code="rebuilding") from None
        raise
    reached = checkpoint.seq if checkpoint else 0
    # A view of an earlier format goes on serving, while a backfill compares each message and rewrites what differs.
    outdated = checkpoint is not None and checkpoint.format < FORMAT
    if (had := known["written_through"]) > (0 if outdated else reached):
        job = backfill_of(view)
        if journal.run(scripts.note_view_lost(view=view, written_through=had, job=job)):
            what = "view_outdated" if outdated else "view_behind"
            log.warning("%s view=%s has=%s had=%s job=%s", what, view, reached, had, job["id"])
    if not checkpoint or through_seq > reached:
        store.set_checkpoint(Checkpoint(journal.id, seq=through_seq, sum=known["sum"]))
    elif outdated:
        store.set_checkpoint(replace(checkpoint, format=FORMAT))


def _own_checkpoint(journal: Journal, view: str, store: Checkpointed) -> Checkpoint | None:
    if checkpoint := store.checkpoint():
        checkpoint.check(journal.id, what=f"the {view}", hint=rebuild_hint(view))
        known = journal.run(scripts.read_view_progress(view=view, seq=checkpoint.seq, sum=checkpoint.sum))
        # A damaged event shows nothing either way, and is for `verify` to name.
        if checkpoint.seq > known["head"] or (
            checkpoint.sum and known["sum"] and checkpoint.sum != known["sum"]
        ):
            # The view would take the new events that reuse those seqs for old versions, and ignore them.
            found = (
                f"ends at {known['head']}" if checkpoint.seq > known["head"] else "has another event there"
            )
            raise WrongJournal(
                f"Journal mismatch: the {view} has events up to {checkpoint.seq}, but journal {journal.id} {found}, "
                f"so the journal is an older copy. Nothing was changed. {rebuild_hint(view)}"
            )
    return checkpoint
