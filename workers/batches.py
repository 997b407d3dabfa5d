"""Running one leased batch of events through a stage's handler."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from postroom.core.errors import PostroomError, SetupError, TryLater
from postroom.core.journal import events
from postroom.core.journal.blocking import Journal
from postroom.core.journal.events import Event
from postroom.core.pipeline import scripts
from postroom.core.pipeline.health import Health

log = logging.getLogger("postroom.workers")

Handler = Callable[[Sequence[Event]], None]
STUCK_SECONDS = 60


class Batches:
    def __init__(self, journal: Journal, health: Health, lease_seconds: float) -> None:
        self._journal = journal
        self._health = health
        self._lease_seconds = lease_seconds
        self._worker = uuid.uuid4().hex

    def run(self, stage: str, lease: str, handle: Handler) -> None:
        """Handle what the lease still holds, and settle it. Whatever the handler raises is raised again.

        Bound: the relay leases at most 200 events, with 256 KiB of text or one message, and fewer after an outage.
        Of those, `begin_batch` takes 512 KiB of events and one more.
        """
        entries = self._journal.run(scripts.begin_batch(stage=stage, lease=lease, worker=self._worker))
        if not entries:
            return
        try:
            with self._holding(stage, lease):
                handle([events.parse(entry) for entry in entries])
        except (TryLater, SetupError) as error:
            # The fault is not these events', so their count starts again. It is reported only if they are still
            # this worker's, since it is their retry that clears the report.
            if self._settle(stage, lease, "outage"):
                self._report(stage, error.detail)
            raise
        except Exception as error:
            self._settle(stage, lease, "failed", describe(error))
            raise
        self._report(stage, None)
        self._settle(stage, lease, "done")

    def _settle(self, stage: str, lease: str, outcome: scripts.Outcome, error: str | None = None) -> bool:
        """Waits for the journal for as long as the lease lasts, since a batch that is not settled is done again."""
        settle = scripts.settle_batch(
            stage=stage, lease=lease, lease_ms=int(self._lease_seconds * 1000), outcome=outcome, error=error
        )
        deadline = time.monotonic() + self._lease_seconds
        while True:
            try:
                return self._journal.run(settle)
            except TryLater:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def _report(self, stage: str, problem: str | None) -> None:
        with suppress(TryLater):
            self._health.report(stage, problem)

    @contextmanager
    def _holding(self, stage: str, lease: str) -> Iterator[None]:
        started = time.monotonic()

        def renew() -> None:
            self._journal.run(scripts.renew_batch(stage=stage, lease=lease))
            if (seconds := time.monotonic() - started) > STUCK_SECONDS:
                self._health.report(stage, f"A {stage} batch has been running for {seconds:.0f} s.")

        with repeating(renew, self._lease_seconds / 3):
            yield


@contextmanager
def repeating(action: Callable[[], object], every_seconds: float) -> Iterator[None]:
    """Run `action` on a timer, through any outage, while the block runs."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(every_seconds):
            with suppress(PostroomError):
                action()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def describe(error: Exception) -> str:
    text = error.detail if isinstance(error, PostroomError) else f"{type(error).__name__}: {error}"
    return text[:2000].encode(errors="replace").decode()
