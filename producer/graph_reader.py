"""The producer's way to Neo4j."""

import asyncio
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from postroom.core.config.settings import Settings
from postroom.core.errors import TryLater
from postroom.core.journal.formats import FORMAT

if TYPE_CHECKING:
    from graph.store import Graph

T = TypeVar("T")

# A Neo4j that has just started can take many seconds to plan its first query.
_READ_SECONDS = 25


class GraphReader:
    """Runs queries on threads of its own, so that a Neo4j that hangs holds up nothing else."""

    def __init__(self, settings: Settings, journal_id: str) -> None:
        self._settings = settings
        self._journal_id = journal_id
        self._threads = ThreadPoolExecutor(8, thread_name_prefix="graph")

    async def ask(self, query: "Callable[[Graph], T]") -> tuple[T, int]:
        """The query's result, and the seq of the graph's checkpoint."""
        try:
            async with asyncio.timeout(_READ_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._threads, self._run, query)
        except TimeoutError:
            raise TryLater(
                f"Neo4j did not answer in {_READ_SECONDS} s. Try again.", code="graph_down"
            ) from None

    @functools.cached_property
    def _graph(self) -> "Graph":
        # The driver is imported at the first read, so that it does not delay the first ack.
        from graph.store import Graph

        return Graph(self._settings)

    def _run(self, query: "Callable[[Graph], T]") -> tuple[T, int]:
        if not (checkpoint := self._graph.checkpoint()):
            raise TryLater("The graph is being set up. Try again shortly.", code="graph_down")
        checkpoint.check(self._journal_id, what="the graph", hint="Run `postroom rebuild graph`.")
        # A graph of an earlier format is incomplete, even before a worker has started to bring it up to date.
        return query(self._graph), checkpoint.seq if checkpoint.format == FORMAT else 0
