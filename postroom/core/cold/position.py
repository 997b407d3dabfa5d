"""How far the database has come with the journal's moves."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from postroom.core.config.settings import Settings
from postroom.core.database.blocking import Database
from postroom.core.database.tables import moves
from postroom.core.errors import SetupError
from postroom.core.journal import connections


class Position(NamedTuple):
    # Counts the database's commits of moves. `base` is the journal's version when the last was chosen.
    version: int
    base: int
    # The last event that it has, and that event's checksum.
    through: int
    sum: str


_READ = select(*(moves.c[name] for name in Position._fields))


def read(connection: Connection) -> Position:
    return Position(*connection.execute(_READ).one())


def lock(connection: Connection) -> Position:
    """Shuts out every other move and purge until the transaction ends."""
    return Position(*connection.execute(_READ.with_for_update()).one())


def check_none_has_moved(settings: Settings) -> None:
    """For a SQLite file that is missing. A new one's log would overwrite the right file on its return."""
    with (
        connections.translated("journal"),
        connections.connect(settings.require("journal_url"), timeout_seconds=3) as client,
    ):
        has_moved = client.hexists(f"{settings.key_prefix}moving", "version")
    if has_moved:
        raise _older("is missing")


def check(database: Database, version: int) -> None:
    """As `Database.check`, and then `check_has`."""
    database.check()
    with database.reading() as connection:
        check_has(read(connection), version)


def check_has(found: Position, version: int) -> None:
    """Raises unless the database has taken in the journal's move of this version."""
    if found.version < version:
        raise _older(
            f"is an older copy, which ends at event {found.through}" if found.version else "has none of it"
        )


def _older(what: str) -> SetupError:
    return SetupError(
        f"Old mail has moved to a database, but the one in POSTROOM_DATABASE_URL {what}. Put the right one "
        "back, or restore an export into a new home.",
        code="database_older",
    )
