"""Telling the journal that a producer serves, so that an outage lapses no claim. See `lib/leases.lua`."""

import asyncio

from postroom.core.errors import PostroomError
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.work import scripts

_RETRY_MS = 500


async def keep_serving(journal: AsyncJournal) -> None:
    """Runs until it is cancelled."""
    failed = True
    while True:
        try:
            pause_ms, failed = (await journal.read(scripts.keep_serving(after_failure=failed))).result, False
        except PostroomError:
            pause_ms, failed = _RETRY_MS, True
        await asyncio.sleep(pause_ms / 1000)
