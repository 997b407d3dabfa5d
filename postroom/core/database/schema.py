"""Bringing a database to this release's schema, and holding it to one journal."""

from pathlib import Path

from sqlalchemy import Connection, column, insert, inspect, select, table

from postroom.core.database import engines
from postroom.core.database.tables import stamp
from postroom.core.errors import SetupError
from postroom.core.journal.formats import check_owner

# The revision of the newest file in migrations/versions. Revisions count up from 1.
VERSION = 2
VERSION_TABLE = "postroom_schema"


def prepare(connection: Connection, journal_id: str) -> None:
    """Migrate and stamp the database if it needs that. One that is newer, or another journal's, is left untouched."""
    with connection.begin():
        if _checked(connection, journal_id) == (VERSION, True):
            return
    with engines.writing(connection):
        # Of several processes that start at once, the later ones find the work done.
        engines.lock_schema(connection)
        version, stamped = _checked(connection, journal_id)
        if version < VERSION:
            _migrate(connection)
        if not stamped:
            connection.execute(insert(stamp).values(journal_id=journal_id))


def _checked(connection: Connection, journal_id: str) -> tuple[int, bool]:
    """The schema's version, and whether the database has its stamp."""
    if not inspect(connection).has_table(VERSION_TABLE):
        return 0, False
    version = str(connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE))) or 0)
    if not version.isdecimal() or int(version) > VERSION:
        raise SetupError(
            f"The database's schema is version {version}, and this Postroom reads up to {VERSION}. Upgrade Postroom.",
            code="newer_format",
        )
    if owner_id := connection.scalar(select(stamp.c.journal_id)):
        hint = "Name this journal's database, or an empty one, in POSTROOM_DATABASE_URL."
        check_owner(owner_id, journal_id, what="the database", hint=hint)
    return int(version), owner_id is not None


def _migrate(connection: Connection) -> None:
    # Alembic is slow to import, and only the first start of a release needs it.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, str(VERSION))
