"""The database, for code that may block: the workers, restore, and the producer's threads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError, StatementError, TimeoutError

from postroom.core.database import engines, failures, schema


class Database:
    """Connects at its first use. Each method raises TryLater while the database is down, and SetupError if it is
    unfit, newer or another journal's."""

    def __init__(
        self, url: str, journal_id: str, before_creating: Callable[[], object] = lambda: None
    ) -> None:
        self._engine = engines.create(url, before_creating)
        self._journal_id = journal_id

    @property
    def kind(self) -> str:
        """`sqlite` or `postgresql`."""
        return self._engine.dialect.name

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement sees the commits made before it."""
        with self._connection() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, which is on disk when the block ends."""
        with self._connection() as connection, engines.writing(connection):
            yield connection

    def check(self) -> None:
        """Migrate and stamp the database if it needs that, and see that it answers."""
        with self._connection() as connection:
            schema.prepare(connection, self._journal_id)

    def forget_deleted(self) -> None:
        with self._connection() as connection:
            engines.forget_deleted(connection)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                # Each new connection is checked, since the URL may lead to another database by now.
                if not connection.info.get("prepared"):
                    schema.prepare(connection, self._journal_id)
                    connection.info["prepared"] = True
                yield connection
        except TimeoutError as error:
            raise failures.down("all of its connections are busy") from error
        except (SQLAlchemyError, OSError) as error:
            # The cause is dropped because a driver's error may repeat the password, or a row's text.
            raise failures.down(self._reason(error)) from None

    def _reason(self, error: Exception) -> str:
        cause = error.orig if isinstance(error, StatementError) else error
        reason = " ".join(str(cause).partition("\n")[0].split()) or type(cause).__name__
        password = self._engine.url.password
        return reason.replace(password, "***") if password else reason
