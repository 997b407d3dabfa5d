"""Probing what a queue needs. An idle queue would otherwise look well while its store is down or hangs."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from postroom.core.errors import PostroomError
from postroom.core.journal.scripts import check_journal
from postroom.core.pipeline.health import Trouble
from workers.batches import describe
from workers.stores import Stores

log = logging.getLogger("postroom.workers")

# With a heartbeat's second, these two bound how late a hang shows.
REST_SECONDS = 5
_PATIENCE_SECONDS = 6
_SERVER_AT_FAULT = {
    "journal_down": "journal",
    "graph_down": "neo4j",
    "index_down": "qdrant",
    "embedding_down": "embedding",
}


@dataclass(frozen=True)
class Probe:
    what: str
    # The server that it waits for. None if the work is this process's own.
    server: str | None
    run: Callable[[], object]


def _probes_of(queue: str, stores: Stores) -> list[Probe]:
    journal = Probe("The journal", "journal", lambda: stores.journal.run(check_journal()))
    # It comes last: the index works without it, and a round ends at the first failure.
    embedder = Probe("The embedding model", None, lambda: stores.index.index.warm())
    if stores.settings.embedding_url:
        embedder = Probe("The embedding server", "embedding", embedder.run)
    index, server = ("Qdrant", "qdrant") if stores.settings.qdrant_url else ("The index", None)
    match queue:
        case "graph" | "concepts":
            return [journal, Probe("Neo4j", "neo4j", lambda: stores.graph.claim())]
        case "index":
            return [journal, Probe(index, server, lambda: stores.index.probe()), embedder]
        case "search":
            return [journal, Probe(index, server, lambda: stores.index.index.checkpoint()), embedder]
    return [journal]


class Watch:
    """One thread looks. A probe that hangs cannot say so itself, so another thread asks for the `trouble`."""

    def __init__(self, queue: str, stores: Stores) -> None:
        self._queue = queue
        self._probes = _probes_of(queue, stores)
        self._running: tuple[Probe, float] | None = None
        self._found: Trouble | None = None
        self._has_looked = False

    @property
    def has_verdict(self) -> bool:
        return self._has_looked or self.trouble is not None

    @property
    def trouble(self) -> Trouble | None:
        if running := self._running:
            probe, since = running
            if (seconds := time.monotonic() - since) > _PATIENCE_SECONDS:
                return Trouble(f"{probe.what} has not answered for {seconds:.0f} s.", probe.server)
        return self._found

    def look(self) -> tuple[Probe, Exception] | None:
        """One round, which ends at the first probe that fails. Gives that probe and its error."""
        failure = self._first_failure()
        found = failure and _trouble_of(failure[1])
        if found != self._found:
            log.warning(
                "probe_changed queue=%s %s", self._queue, found.text if found else "All is well again."
            )
        self._found, self._has_looked = found, True
        return failure

    def _first_failure(self) -> tuple[Probe, Exception] | None:
        for probe in self._probes:
            self._running = probe, time.monotonic()
            try:
                probe.run()
            except Exception as error:
                return probe, error
            finally:
                self._running = None
        return None


def _trouble_of(error: Exception) -> Trouble:
    return Trouble(
        describe(error), _SERVER_AT_FAULT.get(error.code) if isinstance(error, PostroomError) else None
    )
