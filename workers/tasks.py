"""The Celery tasks of each queue. Each is a thin wrapper, and takes only ids."""

import functools
from collections.abc import Callable

from postroom.core.journal.scripts import take_step
from postroom.core.pipeline.job_state import JobState
from postroom.core.pipeline.queues import LANES
from postroom.core.pipeline.scripts import run_deadlines
from workers import jobs, timers
from workers.batches import Batches, Handler
from workers.stores import Stores

# A queue's tasks, by name.
Tasks = dict[str, Callable[..., None]]


def _stage(stores: Stores, stage: str, handle: Handler) -> Tasks:
    batches = Batches(stores.journal, stores.health, stores.settings.lease_seconds)
    # The lease decides what is handled. The seqs are there to be seen in Flower.
    return {stage: lambda lease, first_seq, last_seq: batches.run(stage, lease, handle)}


def _graph(stores: Stores) -> Tasks:
    # The graph is opened at its first use, so that a mistake in Neo4j's settings stops no other queue.
    return _stage(stores, "graph", lambda batch: stores.graph.handle(batch))


def _index(stores: Stores) -> Tasks:
    from workers.lanes import Lanes

    lanes = Lanes(stores.index, stores.health)

    def act(name: str, lease: str) -> None:
        if name.partition(":")[0] in LANES:
            lanes.run(name, lease)
        else:
            jobs.run_timer(stores.journal, stores.index, name, probe=stores.index.index.check_embedding)

    return _stage(stores, "index", stores.index.handle) | _timers(stores, "index", act)


def _concepts(stores: Stores) -> Tasks:
    return _stage(stores, "concepts", lambda batch: stores.graph.handle_concepts(batch))


def _wake(stores: Stores) -> Tasks:
    from workers.wakes import Wakes

    wakes = Wakes(stores.journal, stores.settings.webhook_allow)
    return _stage(stores, "wake", wakes.handle) | _timers(stores, "wake", lambda name, _: wakes.deliver(name))


def _search(stores: Stores) -> Tasks:
    from workers import searches

    answer = functools.partial(searches.answer, stores.index, stores.health.client)
    return {"search": answer}


def _timers(stores: Stores, queue: str, act: Callable[[str, str], object]) -> Tasks:
    """`act` is given the timer's name and its lease."""

    def task(name: str, lease: str) -> None:
        timers.run(stores, queue, name, lease, lambda: act(name, lease))

    return {f"{queue}_timer": task}


def _upkeep(stores: Stores) -> Tasks:
    def audit(job: JobState) -> None:
        from workers.attachment_audit import AttachmentAudit

        AttachmentAudit(stores.journal, stores.database, job).step()

    def act(name: str, _lease: str) -> None:
        if name == "deadlines":
            stores.journal.run(run_deadlines())
        elif name == "steps":
            stores.journal.run(take_step())
        else:
            jobs.run_timer(stores.journal, stores.graph, name, audit)

    return _timers(stores, "upkeep", act)


TASKS: dict[str, Callable[[Stores], Tasks]] = {
    "graph": _graph,
    "index": _index,
    "concepts": _concepts,
    "wake": _wake,
    "search": _search,
    "upkeep": _upkeep,
}
