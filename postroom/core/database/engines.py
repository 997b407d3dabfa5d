"""All that differs between SQLite and PostgreSQL: connecting, syncing, locking, measuring and erasing."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Insert, Table, create_engine, event, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DisconnectionError

from postroom.core.config import database_urls
from postroom.core.errors import SetupError, TryLater

CONNECTIONS = 8
_LOCK_SECONDS = 8
_SCHEMA_LOCK = int.from_bytes(b"postroom")
_SQLITE_PAGE_BYTES = 4096
_SQLITE_PRAGMAS = (
    f"page_size = {_SQLITE_PAGE_BYTES}",
    "journal_mode = WAL",
    "synchronous = FULL",
    # On macOS, a plain fsync leaves the bytes in the drive's cache.
    "fullfsync = ON",
    "secure_delete = ON",
    "foreign_keys = ON",
    # Each connection has a cache of its own, here in KiB, and a file's chunks would only pass through it.
    "cache_size = -512",
    # In pages. A move changes a few random pages for each message, and a longer log copies each of them less often.
    "wal_autocheckpoint = 12000",
    f"journal_size_limit = {2**26}",
)
# A URL's own options come before these. They end a connection whose other side has gone silent.
_POSTGRESQL_OPTIONS = {
    "application_name": "postroom",
    "client_encoding": "utf8",
    "connect_timeout": "3",
    "keepalives_idle": "10",
    "keepalives_interval": "3",
    "keepalives_count": "3",
    "tcp_user_timeout": "20000",
}
_BEGIN = {
    # It must lock at its start, since it will not wait for the lock after a read.
    "sqlite": "BEGIN IMMEDIATE",
    # At a stricter level, which may be the server's default, one who waited for a lock misses its holder's commit.
    "postgresql": "BEGIN ISOLATION LEVEL READ COMMITTED",
}
_POOL: dict[str, Any] = {
    "pool_size": CONNECTIONS,
    "max_overflow": 0,
    "pool_timeout": 3,
    "pool_use_lifo": True,
}
_creating = threading.Lock()


def create(url: str, before_creating: Callable[[], object]) -> Engine:
    """An engine whose commits are on disk when they return. It connects at its first use.

    `before_creating` may raise, to keep a missing SQLite file from being made.
    """
    file = database_urls.file_of(url)
    return _sqlite(file, before_creating) if file else _postgresql(make_url(url))


@contextmanager
def writing(connection: Connection) -> Iterator[None]:
    """A transaction that writes. Outside one, each statement stands alone."""
    with connection.begin():
        connection.exec_driver_sql(_BEGIN[connection.dialect.name])
        yield


def lock_schema(connection: Connection) -> None:
    """Shut out every other migration until the transaction ends. In SQLite, `writing` has done so."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_SCHEMA_LOCK)))


def padding(connection: Connection) -> bytes:
    """What a row holds before the columns that a purge must erase.

    SQLite keeps a row's start in a page of the tree. As it rebalances the tree it leaves copies of those behind, which
    `secure_delete` misses. The rest of a row lies in pages that are never copied, and are zeroed when it is deleted.
    """
    return bytes(_SQLITE_PAGE_BYTES if connection.dialect.name == "sqlite" else 0)


def replacing(connection: Connection, table: Table) -> Insert:
    """An insert whose rows take the place of those with the same key."""
    statement = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)
    others = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    replacement: Insert = statement.on_conflict_do_update(index_elements=table.primary_key, set_=others)
    return replacement


def insert_rows(connection: Connection, statement: Insert, rows: Sequence[tuple[Any, ...]]) -> None:
    """Each row has a value for every column, in order. They go straight to the driver, which is faster."""
    if rows:
        style = "qmark" if connection.dialect.name == "sqlite" else "format"
        positional = type(connection.dialect)(paramstyle=style)  # type: ignore[call-arg]
        connection.exec_driver_sql(str(statement.compile(dialect=positional)), list(rows))


def size(connection: Connection) -> int:
    """The bytes of the whole database, with the pages that are free for reuse and without its log."""
    if connection.dialect.name == "sqlite":
        query = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    else:
        query = "SELECT pg_database_size(current_database())"
    return int(connection.exec_driver_sql(query).scalar_one())


def forget_deleted(connection: Connection) -> None:
    """Take what has been deleted out of SQLite's files. PostgreSQL has no such command."""
    if connection.dialect.name == "sqlite":
        deadline = time.monotonic() + _LOCK_SECONDS
        # While another checkpoint runs, SQLite does not wait as it does for a lock.
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            if time.monotonic() > deadline:
                raise TryLater(
                    "The database's log cannot be emptied while another program reads it.",
                    code="database_down",
                )
            time.sleep(0.02)


def _sqlite(file: Path, before_creating: Callable[[], object]) -> Engine:
    def connect() -> sqlite3.Connection:
        if not file.exists():
            before_creating()
        return _open(file)

    engine = create_engine(
        URL.create("sqlite", database=str(file)), creator=connect, hide_parameters=True, **_POOL
    )

    @event.listens_for(engine, "checkout")
    def check_file(driver: object, record: Any, proxy: object) -> None:
        """SQLite would go on confirming writes to a file that has been deleted or replaced."""
        inode = file.stat().st_ino if file.exists() else None
        if record.info.setdefault("inode", inode) != inode:
            raise DisconnectionError

    return engine


def _open(file: Path) -> sqlite3.Connection:
    _create_private(file)
    driver = sqlite3.connect(file, timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False)
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            driver.executescript("".join(f"PRAGMA {pragma};" for pragma in _SQLITE_PRAGMAS))
            return driver
        except sqlite3.Error as error:
            # Of two processes that turn on a new file's log at once, one is refused without a wait.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                driver.close()
                raise
            time.sleep(0.02)


def _create_private(file: Path) -> None:
    """SQLite gives its other files the mode of this one."""
    # Closing a file drops the process's locks on it, so no thread may open the database meanwhile.
    with _creating, suppress(FileExistsError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.close(os.open(file, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        # SQLite syncs the file's folder, but not that folder's own entry.
        with suppress(PermissionError):
            above = os.open(file.parent.parent, os.O_RDONLY)
            try:
                os.fsync(above)
            finally:
                os.close(above)


def _postgresql(url: URL) -> Engine:
    url = url.set(drivername="postgresql+psycopg", query=_POSTGRESQL_OPTIONS | dict(url.query))
    # A transaction would cost a read two more round trips, and psycopg drops its prepared statements at a rollback.
    engine = create_engine(
        url, isolation_level="AUTOCOMMIT", hide_parameters=True, pool_pre_ping=True, **_POOL
    )

    @event.listens_for(engine, "connect")
    def require_syncs(driver: Any, record: object) -> None:
        with closing(driver.cursor()) as cursor:
            cursor.execute("SELECT current_setting('fsync'), current_setting('synchronous_commit')")
            fsync, synchronous_commit = cursor.fetchone()
            if synchronous_commit == "off":
                cursor.execute("SET synchronous_commit = on")
        driver.commit()
        if fsync == "off":
            raise SetupError(
                "The database runs with `fsync = off`, so a power cut could lose what it confirms. Turn that on.",
                code="database_unfit",
            )

    return engine
