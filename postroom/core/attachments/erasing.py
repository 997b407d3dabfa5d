"""Deleting from the database what the journal has dropped, or has never recorded."""

import asyncio
import logging
import time

from postroom.core.attachments import files, scripts
from postroom.core.cold.purging import erase_purged
from postroom.core.database.asynchronous import AsyncDatabase
from postroom.core.errors import PostroomError
from postroom.core.journal.asynchronous import AsyncJournal

log = logging.getLogger("postroom.attachments")

_PAUSE_SECONDS = 2


async def erase_dropped(journal: AsyncJournal, database: AsyncDatabase) -> None:
    """When this returns, the database holds no upload that the journal had dropped when it was called."""
    while ids := list((await journal.read(scripts.list_erasing())).result):
        await database.check()
        await database.write(files.erase, ids)
        await journal.change(scripts.note_erased(ids=ids))


async def keep_erasing(journal: AsyncJournal, database: AsyncDatabase) -> None:
    """Runs until it is cancelled. Its first pass migrates the database, while mail is already served."""
    first_seen: dict[str, float] = {}
    said = None
    while True:
        try:
            first_seen = await _sweep(journal, database, first_seen)
            await erase_dropped(journal, database)
            await erase_purged(journal, database)
            said = None
        except PostroomError as error:
            if error.detail != said:
                log.warning("erasing_waits %s", said := error.detail)
        await asyncio.sleep(_PAUSE_SECONDS)


async def _sweep(
    journal: AsyncJournal, database: AsyncDatabase, first_seen: dict[str, float]
) -> dict[str, float]:
    """Settles the uploads whose producer died, or lost the journal, after it had stored their bytes.

    Gives the time at which each one that is pending was first seen. A producer that is only slow loses no acknowledged
    upload to this: it confirms before it answers, and only what is still pending is deleted.
    """
    now, patience = time.monotonic(), 2 * journal.settings.confirm_seconds
    pending = await database.read(files.list_ids, pending=True, limit=100)
    seen = {id: first_seen.get(id, now) for id in pending}
    if overdue := [id for id, since in seen.items() if now - since > patience]:
        recorded = set((await journal.read(scripts.find_uploads(ids=overdue))).result)
        for id in recorded:
            await database.write(files.confirm, id)
        await database.write(files.erase, set(overdue) - recorded, only_pending=True)
    return seen
