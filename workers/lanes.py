"""Serving the index's lines, a turn at a time. `pipeline/lib/lines.lua` says whose turn it is."""

import logging
import time
import uuid
from contextlib import suppress
from functools import partial

from postroom.core.errors import Rejected, SetupError, TryLater
from postroom.core.pipeline import scripts
from postroom.core.pipeline.health import Health
from postroom.core.pipeline.queues import LANES
from workers.batches import describe
from workers.index_view import IndexView

log = logging.getLogger("postroom.workers")

# A worker that is told to stop first ends the runs in hand.
_RUN_SECONDS = 1.5
_WORDS_CHUNKS = 200


class Lanes:
    def __init__(self, view: IndexView, health: Health) -> None:
        self._view, self._journal, self._health = view, view.journal, health
        self._worker = uuid.uuid4().hex
        self._reported: dict[str, str | None] = {}

    def run(self, lane: str, lease: str) -> None:
        """Takes turns until none waits, or one fails. The relay starts the lane again while any waits."""
        deadline = time.monotonic() + _RUN_SECONDS
        while self.take_turn(lane, lease) and time.monotonic() < deadline:
            pass

    def take_turn(self, lane: str, lease: str) -> bool:
        """Whether there was a turn to take, and it went well."""
        kind = lane.partition(":")[0]
        chunks = _WORDS_CHUNKS if kind == "words" else self._view.index.piece
        turn = self._journal.run(
            scripts.take_turn(lines=LANES[kind], lane=lane, lease=lease, worker=self._worker, chunks=chunks)
        )
        if not turn:
            return False
        end = partial(scripts.end_turn, line=turn["line"], chunks=turn["chunks"], lane=lane, lease=lease)
        started = time.monotonic()
        left: dict[int, int] = {}
        try:
            if kind == "words":
                self._view.write_words(turn["seqs"])
            else:
                left = self._view.embed(turn["seqs"], turn["chunks"])
        except (TryLater, SetupError) as error:
            if error.detail != self._reported.get(kind):
                log.warning("task_postponed task=%s %s", lane, error.detail)
            self._report(kind, error.detail)
            self._journal.run(end(outcome="outage"))
            return False
        except Exception as error:
            # The store's words may quote the message. They go to its dead letter, and not here.
            refused = isinstance(error, Rejected)
            what = "task_rejected" if refused else "task_failed"
            log.warning("%s task=%s seqs=%s", what, lane, turn["seqs"], exc_info=not refused)
            self._report(kind, None)
            self._journal.run(end(outcome="failed", error=describe(error)))
            return False
        self._report(kind, None)
        self._journal.run(
            end(outcome="done", left=list(left.items()), ms=int(1000 * (time.monotonic() - started)))
        )
        return True

    def _report(self, kind: str, problem: str | None) -> None:
        self._reported[kind] = problem
        with suppress(TryLater):
            self._health.report(f"index:{kind}", problem)
