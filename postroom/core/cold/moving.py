"""Moving old mail from Redis to the database, a page at a time. Any number of processes may do so at once."""

from postroom.core.cold import position, scripts, writing
from postroom.core.cold.page import Page
from postroom.core.cold.position import Position
from postroom.core.config.settings import Settings
from postroom.core.database.blocking import Database
from postroom.core.errors import SetupError
from postroom.core.journal import lending
from postroom.core.journal.blocking import Journal

_PAGE_EVENTS = 800


class Mover:
    def __init__(
        self, settings: Settings, journal: Journal, database: Database, *, restoring: str | None = None
    ) -> None:
        self._settings, self._journal, self._database = settings, journal, database
        self._restoring = restoring
        # A restore keeps in Redis whatever fits, so that the graph's stage can read it there.
        self._age_ms = 0 if restoring else settings.move_after_ms

    def step(self, *, everything: bool = False, most: int = _PAGE_EVENTS) -> bool:
        """Whether anything was due. With `everything` that is all mail, as when the journal is nearly full."""
        due = scripts.find_due(age_ms=self._age_ms, everything=everything, restoring=self._restoring)
        if not self._journal.run(due)["due"]:
            return False
        if copied := self.copy(everything=everything, most=most):
            self.evict(*copied)
        return True

    def copy(self, *, everything: bool = False, most: int = _PAGE_EVENTS) -> tuple[Page, int] | None:
        """The first half of a step. Gives the page and the database's version, once that has synced it."""
        if self._settings.min_replicas and self._database.kind == "sqlite":
            raise SetupError(
                "POSTROOM_MIN_REPLICAS asks for copies of all mail, and a SQLite file has none, so no mail moves to "
                "it. Name a replicated PostgreSQL in POSTROOM_DATABASE_URL.",
                code="database_unfit",
            )
        with self._database.writing() as connection:
            # The lock comes before the read. So no page overwrites a later one, or brings back a text that was erased.
            found = position.lock(connection)
            chosen = self._journal.run(
                scripts.choose_leavers(
                    age_ms=self._age_ms,
                    everything=everything,
                    most=most,
                    copied=found.through,
                    restoring=self._restoring,
                )
            )
            _check_agree(found, chosen)
            if (page := Page(chosen, restoring=bool(self._restoring))).is_empty:
                return None
            if replicas := self._settings.min_replicas:
                # The database must get nothing that a failover could take from the journal.
                self._journal.await_replicas(replicas, self._settings.confirm_seconds)
            return page, writing.write(connection, page, found)

    def evict(self, page: Page, version: int) -> None:
        """The second half. Until then both stores have the page, and Redis's copy counts."""
        self._journal.run(scripts.evict(**page.eviction(), version=version, restoring=self._restoring))


def _check_agree(found: Position, chosen: scripts.Chosen) -> None:
    position.check_has(found, chosen["version"])
    is_ahead = found.through > chosen["after"]
    if found.base > chosen["version"] or (is_ahead and chosen.get("copied_sum", "") != found.sum):
        raise lending.newer_database()
