"""A relay and a worker whose every step the test takes itself, on a real journal."""

import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from postroom.core.cold import questions
from postroom.core.config.settings import Settings
from postroom.core.database.asynchronous import AsyncDatabase
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.journal.blocking import Journal
from postroom.core.operation import Call
from postroom.core.pipeline.scripts import lease_work
from tests.support.stack import eventually
from workers import searches
from workers.batches import Batches
from workers.lanes import Lanes
from workers.stores import Stores


def stores_of(rig, journal, **settings):
    made = Settings(journal_url=journal.url, broker_url=rig.broker.url, **settings)
    return Stores(made, Journal.open(made))


def in_process(api, agent, action):
    """Run `action(call)` as this agent, for what only the console or a view's route would call."""

    async def run():
        settings = Settings(journal_url=api.journal.url, operator_token=api.operator.token)
        journal_id = api.journal.client.hget("postroom:meta", "id").decode()
        database = AsyncDatabase(api.database_url, journal_id)
        journal = AsyncJournal(settings, journal_id, lambda *_: None, partial(database.read, questions.serve))
        try:
            return await action(Call(journal, journal.caller(agent.token)))
        finally:
            database.close()
            await journal.close()

    return asyncio.run(run())


def lease_timers(stores, *, slots=1, lease_ms=1):
    return list(_lease(stores, lease_ms, stages=[], queues=[{"name": "upkeep", "slots": slots}])["timers"])


def hold_lane(stores, lane):
    """Gives the lease of this lane, as the relay would."""
    lease = uuid.uuid4().hex
    stores.journal.client.hset("postroom:holders:index", lane, lease)
    return lease


def take_turn(stores, lane="vectors:1"):
    """Whether there was a turn, and it went well. Each is taken as by a new process."""
    return Lanes(stores.index, stores.health).take_turn(lane, hold_lane(stores, lane))


def drain_lines(stores):
    while take_turn(stores, "words:1") or take_turn(stores):
        pass


def search(stores, agent, query, **filters):
    """With the search worker's part done by hand."""

    def answered():
        stores.health.beat("by-hand", ["search"])
        for key in stores.health.client.keys("postroom:search:*:query"):
            searches.answer(stores.index, stores.health.client, key.decode().split(":")[2])
        return asking.done()

    stores.health.beat("by-hand", ["search"])
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(agent.search, query, **filters)
        eventually(answered, every_seconds=0.005)
        return asking.result()


def make_overdue(journal, *tasks):
    """Move these tasks' deadlines into the past, in this order, as if their time had come."""
    due = {f"expire:{task['seq']}": number for number, task in enumerate(tasks, 1)}
    assert journal.client.zadd("postroom:deadlines", due, xx=True, ch=True) == len(tasks)
    assert journal.client.zadd("postroom:due:upkeep", {"deadlines": 1}, xx=True, ch=True)


def run_batch(stores, stage, handle):
    assert try_batch(stores, stage, handle), f"The {stage} stage has no batch to run."


def try_batch(stores, stage, handle):
    """Whether there was a batch to run. After an outage there is none for a while."""
    if lease := lease_batch(stores, stage):
        Batches(stores.journal, stores.health, 60).run(stage, lease, handle)
    return bool(lease)


def lease_batch(stores, stage, *, lease_ms=60_000):
    leased = _lease(stores, lease_ms, stages=[{"name": stage, "batch": 10, "slots": 1}], queues=[])
    return leased["batches"][0]["lease"] if leased["batches"] else None


def _lease(stores, lease_ms, **wanted):
    return stores.journal.run(lease_work(id=uuid.uuid4().hex, lease_ms=lease_ms, max_bytes=10**6, **wanted))
