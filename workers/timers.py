"""Running a timer that the relay leased: the deadlines, a sweep, a job's step or a due wake."""

import time
from collections.abc import Callable

from postroom.core.errors import TryLater
from postroom.core.pipeline import scripts
from workers.batches import STUCK_SECONDS, describe, repeating
from workers.stores import Stores


def run(stores: Stores, queue: str, name: str, lease: str, action: Callable[[], object]) -> None:
    """If `action` raises, the lease is left to lapse, and the relay then runs the timer again."""
    journal, seconds = stores.journal, stores.settings.lease_seconds
    started = time.monotonic()

    def report(what: str) -> None:
        stores.health.report(f"{queue}:timer", f"The {queue} queue's timer `{name}` {what}")

    def renew() -> bool:
        holds = journal.run(
            scripts.renew_timer(queue=queue, name=name, lease=lease, lease_ms=int(seconds * 1000))
        )
        if (running := time.monotonic() - started) > STUCK_SECONDS:
            report(f"has been running for {running:.0f} s.")
        return holds

    # The task may have spent most of its lease in the queue, or all of it.
    if not renew():
        return
    try:
        with repeating(renew, seconds / 3):
            action()
    except TryLater:
        raise
    except Exception as error:
        report(f"failed: {describe(error)}")
        raise
    journal.run(scripts.end_timer(queue=queue, name=name, lease=lease))
