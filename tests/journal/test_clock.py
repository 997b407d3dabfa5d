"""The journal's clock jumps, and is corrected."""

import os
import time
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from postroom.core.pipeline import clock_steps, scripts
from postroom.core.work.scripts import keep_serving
from tests.support.api import ids, refusal
from tests.support.by_hand import run_batch, stores_of, try_batch
from tests.support.clock import DAY, Clock, needs_faketime
from tests.support.rig import Rig
from tests.support.stack import eventually
from tests.support.timed import Deadlines
from workers.wakes import Wakes

pytestmark = needs_faketime


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with Rig(folder := tmp_path_factory.mktemp("clock")) as rig:
        clock = Clock(folder)
        with mock.patch.dict(os.environ, clock.environment):
            journal, _ = rig.journal(), rig.broker
        api = rig.serve(journal, sends_per_minute=5, webhook_allow="loopback")
        api.wrong_by = lambda seconds: clock.wrong_by(seconds, journal.client)
        api.stores, api.rig = stores_of(rig, journal), rig
        yield api


def from_now(**span):
    return (datetime.now(UTC) + timedelta(**span)).isoformat()


def hours_ahead(sent):
    return round((datetime.fromisoformat(sent["sent_at"]).timestamp() - time.time()) / 3600)


def follow_clock(api):
    return clock_steps.follow(api.stores.journal, queues=["wake", "upkeep"], lease_ms=200)


def test_new_mail_presence_and_the_rate_limit_follow_the_corrected_clock(api):
    alice, bob, gone, busy = api.agents("alice", "bob", "gone", "busy")
    before = alice.send(bob, kind="task")
    with api.wrong_by(DAY):
        during = gone.send(bob, kind="task")
        gone.wait(passive=True)
        for _ in range(5):
            busy.send("@me")
        assert refusal(busy.try_send("@me")) == (429, "rate_limited")
    after = alice.send([bob, gone], kind="task", expires_at=from_now(hours=1))
    assert [hours_ahead(sent) for sent in (before, during, after)] == [0, 24, 0]
    assert (after["presence"][gone.name], after["connected"][gone.name]) == ("away", False)
    gone.page()
    assert busy.send(gone)["presence"] == {gone.name: "active"}

    assert bob.ids(until=from_now(hours=1)) == ids([after, before])
    assert bob.ids(since=from_now(hours=1)) == ids([during])
    assert bob.ids(since=after["sent_at"], until=from_now(hours=1)) == ids([after])
    assert bob.attach()["counts"]["new"] == 3
    assert bob.move(after, "working")["state"] == "working"


def test_mail_ages_by_the_corrected_clock(api):
    alice, bob = api.agents("alice", "bob")
    with api.wrong_by(DAY):
        during = alice.send(bob, kind="task")
    after = alice.send(bob, kind="task")
    assert ids(bob.attach(stale_after_seconds=0)["stale"]) == ids([after, during])


def test_timers_and_leases_of_the_wrong_time_are_brought_forward(api, receiver):
    alice, bob = api.agents("alice", "bob")
    journal, wakes = api.stores.journal, Wakes(api.stores.journal, "loopback")
    hook = receiver.subscribe(bob)

    def lease(*, stages=(), queues=()):
        wanted = {
            "stages": [{"name": name, "batch": 200, "slots": 1} for name in stages],
            "queues": [{"name": name, "slots": 1} for name in queues],
        }
        return journal.run(scripts.lease_work(id=str(time.time()), lease_ms=200, max_bytes=10**6, **wanted))

    follow_clock(api)
    with api.wrong_by(DAY):
        gathered = alice.send(bob)
        while try_batch(api.stores, "wake", wakes.handle):
            pass
        waiting = alice.send(bob)
        job = api.operator.ok("POST", "/jobs", {"kind": "verify", "view": "graph"})
        # A worker takes these two, and dies.
        leased = lease(stages=["graph"], queues=["upkeep"])
        assert leased["batches"] and leased["timers"]
    assert not lease(queues=["wake"])["timers"]
    assert round(follow_clock(api)["stepped_ms"] / 1000 / 3600) == 24
    assert not follow_clock(api)

    assert eventually(lambda: lease(stages=["graph"])["batches"])
    assert eventually(lambda: f"job:{job['id']}" in str(lease(queues=["upkeep"])["timers"]))
    assert [timer["name"] for timer in lease(queues=["wake"])["timers"]] == [hook["id"]]
    wakes.deliver(hook["id"])
    run_batch(api.stores, "wake", wakes.handle)
    wakes.deliver(hook["id"])
    assert [wake.ids for wake in receiver.wakes] == [ids([gathered]), ids([waiting])]


def test_a_claim_that_was_looked_at_under_the_wrong_time_still_lapses(api):
    alice, bob = api.agents("alice", "bob")
    deadlines = Deadlines(api.journal.client, api.stores.journal)
    task = alice.send(bob, kind="task", lease_seconds=2)
    bob.move(task, "working")
    with api.wrong_by(DAY):
        deadlines.run_deadlines()
    follow_clock(api)

    def lapsed():
        api.stores.journal.run(keep_serving(after_failure=False))
        deadlines.run_deadlines()
        return alice.get(task)["task"]["state"] == "submitted"

    assert eventually(lapsed)


def test_work_that_was_freed_under_the_wrong_time_starts_and_promised_times_stand(api):
    alice, bob = api.rig.serve(api.journal, sends_per_minute=0).agents("lead", "worker")
    deadlines = Deadlines(api.journal.client, api.stores.journal)
    first = alice.send(bob, kind="task")
    # More than the move itself unblocks.
    *_, last = (alice.send(bob, kind="task", depends_on=[first["id"]]) for _ in range(300))
    expiring = alice.send(bob, kind="task", expires_at=from_now(days=2))
    later = alice.send(bob, deliver_at=from_now(days=2))
    bob.ok("POST", "/reservations", {"paths": ["kept.py"]})
    bob.move(first, "working")
    with api.wrong_by(DAY):
        bob.move(first, "completed")
    assert alice.get(last)["task"]["history"] == []
    follow_clock(api)
    assert eventually(lambda: deadlines.run_deadlines() or alice.get(last)["task"]["history"])
    assert bob.move(last, "working")["state"] == "working"
    assert alice.get(expiring)["task"]["state"] == "submitted"
    assert refusal(bob.request("GET", f"/messages/{later['id']}")) == (404, "not_found")
    assert [held["paths"] for held in bob.ok("GET", "/reservations")["reservations"]] == [["kept.py"]]


def test_every_deadline_is_reached_however_many_there_are(api):
    redis, tomorrow = api.journal.client, (time.time() + DAY) * 1000
    # A reservation that is not stored has ended, and has its deadline only to let go of its refusals.
    names = [f"{kind}:{10**6 + n}" for kind in ("lapse", "dependents", "reservation") for n in range(1500)]
    with api.wrong_by(DAY):
        api.agents("alice")[0].send("@me", kind="task", expires_at=from_now(days=2))
        redis.zadd("postroom:deadlines", dict.fromkeys(names, tomorrow))
    # As while a worker runs the timer, having seen none of them due.
    redis.zrem("postroom:due:upkeep", "deadlines")
    follow_clock(api)
    latest = max(redis.zmscore("postroom:deadlines", names))
    redis.zrem("postroom:deadlines", *names)
    assert latest / 1000 < time.time() + 60
    assert redis.zscore("postroom:due:upkeep", "deadlines") / 1000 < time.time() + 60


def test_process_that_died_under_the_wrong_clock_is_not_alive_until_tomorrow(api):
    health = api.stores.health
    with api.wrong_by(DAY):
        eventually(lambda: health.client.time()[0] > time.time() + DAY / 2)
        health.beat("dead", ["wake"])
        health.report("wake", "An old problem.")
    eventually(lambda: health.client.time()[0] < time.time() + DAY / 2)
    health.pulses(["wake"])
    assert health.client.httl("postroom:alive:wake", "dead")[0] <= 5
    assert health.client.ttl("postroom:problem:wake") <= 60
