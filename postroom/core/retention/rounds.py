"""The runs that POSTROOM_RETENTION_DAYS asks for. Each looks only at what has aged since the last, or was kept."""

import asyncio
import logging
import math

from postroom.core.database.asynchronous import AsyncDatabase
from postroom.core.errors import PostroomError
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.retention import scripts
from postroom.core.retention.clearing import clear_files
from postroom.core.retention.run import Run
from postroom.core.retention.shown import Shown

log = logging.getLogger("postroom.retention")

_EVERY_MS = 3_600_000
_PAUSE_SECONDS = 60


async def keep_retention(journal: AsyncJournal, database: AsyncDatabase | None, days: float) -> None:
    """Runs until it is cancelled. Of several producers, the first to ask takes each round."""
    shown = Shown()
    while True:
        try:
            await take_round(journal, database, days, shown)
        except PostroomError as error:
            log.warning("retention_waits %s", error.detail)
        except Exception:
            log.exception("retention_failed")
        await asyncio.sleep(_PAUSE_SECONDS)


async def take_round(
    journal: AsyncJournal, database: AsyncDatabase | None, days: float, shown: Shown
) -> None:
    """Does nothing unless one is due."""
    through = (await journal.read(scripts.begin_round(every_ms=_EVERY_MS))).result
    if through is None:
        return
    run = await Run.begin(journal, math.ceil(days * 86_400_000), shown)
    for walk in (run.walk(kept_through=through), run.walk(through)):
        async for stretch in walk:
            await journal.change(scripts.note_kept(**stretch._asdict()))
    await clear_files(journal, database)
    log.info("retention_ran messages=%(messages)d bytes=%(bytes)d kept=%(kept)d", run.totals)
