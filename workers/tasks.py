"""The Celery tasks of each queue. Each is a thin wrapper, and takes only ids."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

from postroom.core.pipeline.scripts import run_deadlines
from workers import jobs, timers
from workers.batches import Batches, Handler
from workers.stores import Stores


@dataclass(frozen=True)
class Service:
    """A queue's tasks by name, and a check of its store that raises what is wrong with it."""

    tasks: dict[str, Callable[..., None]]
    check: Callable[[], object] = field(default=lambda: None)


def _stage(stores: Stores, stage: str, handle: Handler) -> dict[str, Callable[..., None]]:
    batches = Batches(stores.journal, stores.health, stores.settings.lease_seconds)
    # The lease decides what is handled. The seqs are there to be seen in Flower.
    return {stage: lambda lease, first_seq, last_seq: batches.run(stage, lease, handle)}


def _graph(stores: Stores) -> Service:
    # The graph is opened at its first use, so that a mistake in Neo4j's settings stops no other queue.
    tasks = _stage(stores, "graph", lambda batch: stores.graph.handle(batch))
    return Service(tasks, lambda: stores.graph.claim())


def _index(stores: Stores) -> Service:
    steps = _timers(stores, "index", functools.partial(jobs.run_timer, stores.journal, stores.index))
    return Service(_stage(stores, "index", stores.index.handle) | steps, stores.index.claim)


def _concepts(stores: Stores) -> Service:
    tasks = _stage(stores, "concepts", lambda batch: stores.graph.handle_concepts(batch))
    return Service(tasks, lambda: stores.graph.claim())


def _wake(stores: Stores) -> Service:
    from workers.wakes import Wakes

    wakes = Wakes(stores.journal, stores.settings.webhook_allow)
    return Service(_stage(stores, "wake", wakes.handle) | _timers(stores, "wake", wakes.deliver))


def _search(stores: Stores) -> Service:
    from workers import searches

    answer = functools.partial(searches.answer, stores.index, stores.health.client)
    return Service({"search": answer}, stores.index.index.warm)


def _timers(stores: Stores, queue: str, act: Callable[[str], object]) -> dict[str, Callable[..., None]]:
    def task(name: str, lease: str) -> None:
        timers.run(stores, queue, name, lease, lambda: act(name))

    return {f"{queue}_timer": task}


def _upkeep(stores: Stores) -> Service:
    def act(name: str) -> None:
        if name == "deadlines":
            stores.journal.run(run_deadlines())
        else:
            jobs.run_timer(stores.journal, stores.graph, name)

    return Service(_timers(stores, "upkeep", act))


SERVICES: dict[str, Callable[[Stores], Service]] = {
    "graph": _graph,
    "index": _index,
    "concepts": _concepts,
    "wake": _wake,
    "search": _search,
    "upkeep": _upkeep,
}
