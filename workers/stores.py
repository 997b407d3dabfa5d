"""A worker's clients. Each is built, and its library imported, only if a queue of this process needs it."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from postroom.core.config.settings import Settings
from postroom.core.database import failures
from postroom.core.errors import SetupError, TryLater
from postroom.core.journal.blocking import Journal
from postroom.core.journal.lending import Loan
from postroom.core.pipeline.health import Health

if TYPE_CHECKING:
    from postroom.core.cold.moving import Mover
    from postroom.core.database.blocking import Database
    from workers.graph_view import GraphView
    from workers.index_view import IndexView


class Stores:
    def __init__(self, settings: Settings, journal: Journal) -> None:
        self.settings = settings
        self.journal = journal
        self.health = Health(settings)
        self._opening = threading.Lock()
        if settings.database_url:
            journal.serve_loan = self._serve_loan

    @property
    def graph(self) -> "GraphView":
        """Several queues' threads may be the first to ask, and must all get the same one."""
        with self._opening:
            return self._graph

    @cached_property
    def _graph(self) -> "GraphView":
        from graph.store import Graph
        from workers.graph_view import GraphView

        return GraphView(self.journal, Graph(self.settings))

    @cached_property
    def index(self) -> "IndexView":
        from search.index import Index
        from workers.index_view import IndexView

        return IndexView(self.journal, Index.open(self.settings))

    @cached_property
    def database(self) -> "Database | None":
        from postroom.core.cold.position import check_none_has_moved
        from postroom.core.database.blocking import Database

        url = self.settings.database_url
        return Database(url, self.journal.id, lambda: check_none_has_moved(self.settings)) if url else None

    @cached_property
    def mover(self) -> "Mover":
        from postroom.core.cold.moving import Mover

        return Mover(self.settings, self.journal, self._require_database())

    def _serve_loan(self, loan: Loan) -> None:
        from postroom.core.cold import questions

        try:
            questions.serve(self._require_database(), loan)
        except SetupError as error:
            # A worker stops for a SetupError, and a job fails. Recent mail needs both to wait this one out.
            raise TryLater(error.detail, code=error.code) from error

    def _require_database(self) -> "Database":
        if self.database is None:
            raise failures.unnamed()
        return self.database
