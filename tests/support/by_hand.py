"""A relay and a worker whose every step the test takes itself, on a real journal."""

import uuid

from postroom.core.journal import Journal
from postroom.core.settings import Settings
from workers.batches import Batches
from workers.stores import Stores


def stores_of(rig, journal, **settings):
    made = Settings(journal_url=journal.url, broker_url=rig.broker.url, **settings)
    return Stores(made, Journal.open(made))


def lease_timers(stores, *, slots=1, lease_ms=1):
    return list(_lease(stores, lease_ms, stages=[], queues=[{"name": "upkeep", "slots": slots}])["timers"])


def run_batch(stores, stage, handle):
    assert try_batch(stores, stage, handle), f"The {stage} stage has no batch to run."


def try_batch(stores, stage, handle):
    """Whether there was a batch to run. After an outage there is none for a while."""
    batches = _lease(stores, 60_000, stages=[{"name": stage, "batch": 10, "slots": 1}], queues=[])["batches"]
    if batches:
        (batch,) = batches
        Batches(stores.journal, stores.health, 60).run(stage, batch["lease"], handle)
    return bool(batches)


def _lease(stores, lease_ms, **wanted):
    return stores.journal.run("lease", id=uuid.uuid4().hex, lease_ms=lease_ms, max_bytes=10**6, **wanted)
