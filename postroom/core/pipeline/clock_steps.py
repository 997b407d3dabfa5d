"""Following the journal's clock when it has stepped back."""

from collections.abc import Sequence

from postroom.core.journal.blocking import Journal
from postroom.core.pipeline import scripts
from postroom.core.pipeline.queues import STAGES


def follow(journal: Journal, *, queues: Sequence[str], lease_ms: int) -> scripts.ClockStep | None:
    """Brings forward all that was set by the wrong time. Gives the step, if there was one."""
    cursor = "0"
    while True:
        step = journal.run(
            scripts.follow_clock(stages=STAGES, queues=queues, lease_ms=lease_ms, cursor=cursor)
        )
        if not step or "cursor" not in step:
            return step
        cursor = step["cursor"]
