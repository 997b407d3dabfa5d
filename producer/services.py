"""The clients that a producer builds at start-up, and that every route, tool and page is given."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from postroom.core.cold import position, questions
from postroom.core.config.settings import Settings
from postroom.core.database.asynchronous import AsyncDatabase
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.journal.script import Script
from postroom.core.model.tokens import Caller
from postroom.core.operation import Call
from postroom.core.pipeline.health import Health
from producer import metrics
from producer.graph_reader import GraphReader
from producer.lags import LagHistory
from producer.pace import Pace
from producer.search_queue import SearchQueue


@dataclass(frozen=True)
class Services:
    journal: AsyncJournal
    graph: GraphReader
    health: Health
    search_queue: SearchQueue
    database: AsyncDatabase | None
    pace: Pace
    # By agent, the bytes of its uploads that are on their way in.
    arriving: Counter[str] = field(default_factory=Counter)
    lags: LagHistory = field(default_factory=LagHistory)

    @classmethod
    def build(cls, settings: Settings, journal_id: str) -> "Services":
        pace = Pace(settings.busy_transfer_bytes_per_second)

        def on_confirmed(script: Script[..., Any], seconds: float) -> None:
            metrics.observe(script, seconds)
            pace.note_change(script)

        url, check = settings.database_url, lambda: position.check_none_has_moved(settings)
        database = AsyncDatabase(url, journal_id, check) if url else None
        serve_loan = (lambda loan: database.read(questions.serve, loan)) if database else None
        return cls(
            AsyncJournal(settings, journal_id, on_confirmed, serve_loan),
            GraphReader(settings, journal_id),
            Health(settings),
            SearchQueue(settings),
            database,
            pace,
        )

    def call(self, caller: Caller) -> "ServiceCall":
        return ServiceCall(self.journal, caller, self, database=self.database)

    async def close(self) -> None:
        await self.journal.close()
        await self.search_queue.close()
        if self.database:
            self.database.close()


@dataclass(frozen=True)
class ServiceCall(Call):
    """What the producer gives every operation. Those in the core know it only as a Call."""

    services: Services
