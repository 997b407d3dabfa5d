"""How large the database is, and whether it is the one that the journal's old mail has moved to."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from postroom.core.cold import position
from postroom.core.cold.position import Position
from postroom.core.database import engines, failures
from postroom.core.database.asynchronous import AsyncDatabase
from postroom.core.database.blocking import Database
from postroom.core.errors import PostroomError, SetupError
from postroom.core.journal import lending
from postroom.core.operation import Call
from postroom.core.pipeline.scripts import Progress, read_progress

# The database is asked after the journal has had its 5 s, and `postroom status` waits for 10.
_PATIENCE_SECONDS = 4
_JOURNAL_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Finding:
    # None if the database did not answer.
    used_bytes: int | None = None
    error: PostroomError | None = None


async def examine(call: Call, progress: Progress) -> Finding:
    """A move may be running, so a store counts as behind only if it was read after the other.

    That is why `progress` must have been read before this call.
    """
    if not call.database:
        return Finding(error=_unnamed() if progress["moved_version"] else None)
    used_bytes = None
    try:
        found, used_bytes = await measure(call.database, _PATIENCE_SECONDS)
        position.check_has(found, progress["moved_version"])
    except PostroomError as error:
        return Finding(used_bytes, error)
    is_newer = found.base > progress["moved_version"] and await _is_behind(call, found.base)
    return Finding(used_bytes, lending.newer_database() if is_newer else None)


async def measure(database: AsyncDatabase, seconds: float) -> tuple[Position, int]:
    """How far the database has come, and its size in bytes."""
    try:
        async with asyncio.timeout(seconds):
            return await database.read(_measure)
    except TimeoutError:
        raise failures.down(f"no answer in {seconds} s") from None


def _measure(database: Database) -> tuple[Position, int]:
    database.check()
    with database.reading() as connection:
        return position.read(connection), engines.size(connection)


async def _is_behind(call: Call, version: int) -> bool:
    # A journal that has stopped answering is no fault of the database.
    with suppress(TimeoutError, PostroomError):
        async with asyncio.timeout(_JOURNAL_SECONDS):
            return (await call.read(read_progress(stages=()))).result["moved_version"] < version
    return False


def _unnamed() -> SetupError:
    return SetupError(
        "Old mail has moved to a database, and this producer names none.", code="database_unnamed"
    )
