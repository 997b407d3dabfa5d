"""The thread of an `upkeep` worker that moves old mail to the database.

It is no timer, since the journal must not fill while the relay or the broker is down. It needs no lease either: the
database's lock lets one copy move at a time.
"""

import logging
import threading
import time
from contextlib import suppress

from postroom.core.cold import scripts
from postroom.core.errors import PostroomError
from postroom.core.pipeline.job_state import backfill_of
from postroom.core.pipeline.queues import MOVING
from postroom.core.pipeline.scripts import fill_gap
from workers.batches import describe
from workers.stores import Stores

log = logging.getLogger("postroom.moving")

_REST_SECONDS = 0.25
_RUN_SECONDS = 2


def keep_moving(stores: Stores, stopping: threading.Event) -> None:
    said: str | None = ""
    rest = 0.0
    while not stopping.wait(rest):
        problem = None
        try:
            rest = 0 if _run(stores) else _REST_SECONDS
        except Exception as error:
            problem, rest = f"Old mail cannot move to the database. {describe(error)}", 1
            if problem != said:
                log.warning("moving_waits %s", problem, exc_info=not isinstance(error, PostroomError))
        if problem or said is not None:
            with suppress(PostroomError):
                stores.health.report(MOVING, problem)
                said = problem


def _run(stores: Stores) -> bool:
    """Whether more may be due."""
    look = scripts.find_due(age_ms=stores.settings.move_after_ms, everything=False, restoring=None)
    found = stores.journal.run(look)
    for view in found["unfilled"]:
        stores.journal.run(fill_gap(job=backfill_of(view)))
    deadline = time.monotonic() + _RUN_SECONDS
    while found["due"] and stores.mover.step():
        if time.monotonic() > deadline:
            return True
    return False
