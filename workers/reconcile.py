"""Every job is this one walk over the journal: compare each message with a view, and repair what differs."""

import logging
import time
from collections.abc import Sequence
from typing import Any, Literal

from postroom.core.errors import SetupError, TryLater
from postroom.core.journal import events
from postroom.core.journal.blocking import Journal
from postroom.core.journal.events import Damaged
from postroom.core.journal.scripts import read_entries
from postroom.core.mailbox import stored
from postroom.core.mailbox.stored import StoredMessage
from postroom.core.pipeline import scripts
from postroom.core.pipeline.job_state import JobState, Tally
from workers.batches import describe
from workers.views import Discrepancy, View, projecting

log = logging.getLogger("postroom.jobs")

_STEP_SECONDS = 1.5
_PAGE_BYTES = 2**19


class Reconciler:
    """Advances a job in memory, in its first view. What it does can be done again, so a kill costs one step.

    Bound: a step takes pages for 1.5 s. A page is at most 200 events and one of `stored.pages`.
    """

    def __init__(self, journal: Journal, view: View, job: JobState) -> None:
        self._journal, self._view, self._job = journal, view, job
        job.receipt = self._receipt = job.receipt or Tally()
        self._repairs = job.repair or job.kind != "verify"
        self._deadline = time.monotonic() + _STEP_SECONDS

    def step(self) -> None:
        job = self._job
        if job.phase == "start":
            # This phase is a step of its own: during a rebuild, the view refuses every write until it is saved.
            return self._start()
        self._view.claim(job.through if self._repairs else 0)
        walked = job.phase == "vectors" or self._walk()
        in_lines = self._count_in_lines()
        if not walked:
            return None
        self._journal.run(scripts.end_walk(view=self._view.name, job=job.id))
        if job.fills_gap:
            # The gap may have opened again, and must not wait for these vectors.
            return job.next_view()
        if in_lines["waiting"]:
            job.phase = "vectors"
            return None
        if job.kind == "backfill" and not job.extended:
            # Someone may have imported mail meanwhile, asked for a backfill, and been given this running one.
            # So it goes on once more, to the journal's present end.
            job.extended, job.phase, job.through = True, "walk", self._head()
            return None
        self._receipt.failed += in_lines["failed"]
        self._receipt.embedded -= in_lines["failed"]
        self._receipt.repaired -= in_lines["failed"]
        return job.next_view()

    def _walk(self) -> bool:
        """Whether it came to the end before the step's time ran out."""
        job = self._job
        # What the view has lost must all be owed before the walk begins to tick it off.
        while self._journal.run(scripts.owe_lost(view=self._view.name)):
            if time.monotonic() > self._deadline:
                return False
        while job.phase == "walk" and job.cursor < job.through and not self._at_limit():
            self._walk_page()
            if time.monotonic() > self._deadline:
                return False
        return self._scan_extras() if job.kind == "verify" and not job.limit else True

    def _count_in_lines(self) -> scripts.InLines:
        """A job writes only keywords to the index. The lanes embed its mail, and their failures count as its own."""
        job, embedded = self._job, self._receipt.embedded
        if self._view.name != "index" or (job.kind == "verify" and not embedded):
            return {"waiting": 0, "failed": 0}
        found = self._journal.run(scripts.count_in_lines(after=job.after or 0, through=job.cursor))
        job.unembedded = min(1, found["waiting"] / max(1, embedded))
        return {"waiting": found["waiting"], "failed": min(found["failed"], embedded)}

    def _head(self) -> int:
        return self._journal.run(scripts.read_view_progress(view=self._view.name))["head"]

    def _start(self) -> None:
        job = self._job
        if job.kind == "rebuild":
            # The loss is noted before the drop, so that a half-empty view says that it is incomplete, and again
            # after it, for whatever a stage wrote meanwhile.
            self._journal.run(scripts.note_view_lost(view=self._view.name))
            self._view.drop()
            self._journal.run(scripts.note_view_lost(view=self._view.name))
        job.phase, job.cursor = "walk", job.after or 0
        job.through = self._head()
        if job.kind != "verify" and job.limit is None and job.after is None:
            gap = self._journal.run(scripts.begin_walk(view=self._view.name, job=job.id))
            if job.fills_gap:
                job.cursor, job.through = (gap["after"], gap["through"]) if gap else (0, 0)

    def _at_limit(self) -> bool:
        job = self._job
        return job.kind == "verify" and job.limit is not None and job.cursor >= job.limit

    def _walk_page(self) -> None:
        job, receipt = self._job, self._receipt
        last = min(job.through, job.limit or job.through) if job.kind == "verify" else job.through
        entries = self._journal.run(
            read_entries(after=job.cursor, through=last, limit=job.most, max_bytes=_PAGE_BYTES)
        )["entries"]
        whole, damaged = _whole_messages(entries)
        messages = next(stored.pages(self._journal, whole, full=True), [])
        end = messages[-1].seq if messages and messages[-1].seq < whole[-1] else entries[-1]["seq"]
        settled = self._view.settled(messages)
        # A rebuild cannot leave a message to its stage, whose write may have been dropped with the view.
        # Nor can the graph's backfill: one of its two stages may be done with what the other has yet to write.
        if job.kind == "rebuild" or (job.kind, self._view.name) == ("backfill", "graph"):
            settled = messages
        sound: list[StoredMessage] = []
        with projecting(self._journal, self._view.name, sound):
            faults = self._view.faults(settled)
            lacking = sorted({fault.seq for fault in faults if fault.seq})
            sound += [message for message in settled if message.seq not in lacking]

        job.cursor = (self._repair(lacking) if self._repairs else None) or end
        passed = [message.seq for message in messages if message.seq <= job.cursor]
        compared = {message.seq for message in settled}.intersection(passed)
        receipt.checked += len(compared)
        receipt.skipped += len(passed) - len(
            compared if job.kind == "verify" else compared.intersection(lacking)
        )
        for seq, what in damaged.items():
            # A job of both views walks the journal twice, and tells of its damage once.
            if seq <= job.cursor and (job.view or len(job.views) > 1):
                self._note("damaged", Discrepancy("missing", what, seq=seq))
                receipt.failed += job.kind != "verify"
        for fault in faults if job.kind == "verify" else ():
            if fault.seq in compared:
                self._note(fault.kind, fault)

    def _repair(self, seqs: list[int]) -> int | None:
        """Gives the last seq dealt with, if the step's time ran out before the rest."""
        job, receipt = self._job, self._receipt
        while seqs:
            room = job.limit - receipt.repaired if job.limit and job.kind == "backfill" else len(seqs)
            if room <= 0:
                receipt.remaining += len(seqs)
                break
            count = min(room, self._view.repair_batch)
            batch, seqs = seqs[:count], seqs[count:]
            self._write(batch)
            if seqs and time.monotonic() > self._deadline:
                return batch[-1]
        return None

    def _write(self, seqs: Sequence[int]) -> None:
        try:
            self._view.repair(seqs)
        except (TryLater, SetupError):
            raise
        except Exception as error:
            if len(seqs) == 1:
                log.error("mend_failed view=%s seq=%s %s", self._view.name, seqs[0], describe(error))
                self._receipt.failed += 1
            for seq in seqs if len(seqs) > 1 else ():
                self._write([seq])
        else:
            self._receipt.repaired += len(seqs)
            self._receipt.embedded += len(seqs) * (self._view.name == "index")

    def _scan_extras(self) -> bool:
        job = self._job
        job.phase = "extras"
        while True:
            faults, job.scan = self._view.extras(job.scan)
            for fault in faults:
                self._note(fault.kind, fault)
                if self._repairs and fault.repair:
                    fault.repair()
                    self._receipt.repaired += 1
            if job.scan is None:
                return True
            if time.monotonic() > self._deadline:
                return False

    def _note(self, kind: Literal["missing", "extra", "damaged"], fault: Discrepancy) -> None:
        view = "journal" if kind == "damaged" else self._view.name
        self._receipt.note(
            kind, {"view": view, "message_id": fault.message_id, "seq": fault.seq, "what": fault.what}
        )


def _whole_messages(entries: Sequence[dict[str, Any]]) -> tuple[list[int], dict[int, str]]:
    """The seqs of the messages that match their checksums, and by seq what is wrong with any event that does not."""
    whole, damaged = [], {}
    for entry in entries:
        try:
            event = events.parse_with_text(entry)
        except Damaged as error:
            damaged[entry["seq"]] = error.detail
        else:
            whole += [entry["seq"]] * ("message" in event)
    return whole, damaged
