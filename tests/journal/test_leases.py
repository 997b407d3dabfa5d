"""Timers and batches, leased and run by hand, so that each interleaving is the one that its test names."""

import threading

import pytest

from postroom.core.errors import PostroomError, TryLater
from postroom.core.journal.scripts import check_journal
from postroom.core.pipeline.scripts import end_timer, run_deadlines
from tests.support.by_hand import lease_batch, lease_timers, make_overdue, run_batch, stores_of
from tests.support.stack import eventually
from workers import timers
from workers.batches import Batches


@pytest.fixture
def stores(quick, rig):
    return stores_of(rig, quick.journal)


def test_late_worker_neither_runs_nor_ends_a_timer_that_another_holds(quick, stores):
    quick.operator.ok("POST", "/jobs", {"kind": "verify", "view": "graph"})
    (late,), (lost,) = lease_timers(stores), eventually(lambda: lease_timers(stores))
    ran = []
    timers.run(stores, **late, action=lambda: ran.append("late"))
    stores.journal.run(end_timer(**late))
    (again,) = eventually(lambda: lease_timers(stores), 5)
    timers.run(stores, **again, action=lambda: ran.append("again"))
    assert (again["name"], ran) == (lost["name"], ["again"])
    assert not quick.journal.client.exists("postroom:running:upkeep")


def test_late_workers_outage_is_not_reported_since_no_retry_would_clear_it(quick, stores):
    def fail(_):
        raise TryLater("It is down.")

    def fail_after_another_has_finished(batch):
        quick.journal.client.xack("postroom:journal", "wake", *(f"{event['seq']}-0" for event in batch))
        fail(batch)

    for handle, problem in ((fail_after_another_has_finished, None), (fail, "It is down.")):
        quick.agent()
        with pytest.raises(TryLater):
            run_batch(stores, "wake", handle)
        assert stores.health.pulses(["wake"])["wake"].problem == problem


def test_jobs_that_wait_in_every_slot_still_let_a_rebuild_start(quick, stores):
    for limit in (1, 2):
        quick.operator.ok("POST", "/jobs", {"kind": "verify", "view": "graph", "limit": limit})
    assert len(lease_timers(stores, slots=2)) == 2
    rebuild = quick.operator.ok("POST", "/jobs", {"kind": "rebuild", "view": "graph"})
    turns = [timer["name"] for _ in range(3) for timer in eventually(lambda: lease_timers(stores, slots=2))]
    assert f"job:{rebuild['id']}" in turns


def test_deadlines_wait_for_no_slot_and_take_none(quick, stores):
    def leased(slots):
        return [timer["name"].split(":")[0] for timer in lease_timers(stores, slots=slots, lease_ms=600_000)]

    for limit in (1, 2, 3):
        quick.operator.ok("POST", "/jobs", {"kind": "verify", "view": "graph", "limit": limit})
    assert leased(1) == ["job"]
    make_overdue(quick.journal, quick.agent().send("@me", kind="task", expires_at="2999-01-01T00:00:00Z"))
    assert (leased(1), leased(2), leased(2)) == (["deadlines"], ["job"], [])


def test_damaged_task_is_named_in_status_and_holds_up_no_other_expiry(quick, stores):
    alice = quick.agent()
    damaged, sound = (alice.send("@me", kind="task", expires_at="2999-01-01T00:00:00Z") for _ in range(2))
    make_overdue(quick.journal, damaged, sound)
    quick.journal.client.xdel("postroom:journal", f"{damaged['seq']}-0")
    (timer,) = lease_timers(stores, lease_ms=60_000)
    with pytest.raises(PostroomError):
        timers.run(stores, **timer, action=lambda: stores.journal.run(run_deadlines()))
    assert alice.get(sound)["task"]["state"] == "expired"
    (warning,) = [warning for warning in quick.status()["warnings"] if "timer `deadlines` failed" in warning]
    assert f"at event {damaged['seq']}" in warning
    stores.journal.run(run_deadlines())


def test_step_that_hangs_is_named_in_status(quick, rig, monkeypatch):
    def named():
        return f"timer `job:{job['id']}` has been running" in str(quick.status()["warnings"])

    monkeypatch.setattr(timers, "STUCK_SECONDS", 0.3)
    stores = stores_of(rig, quick.journal, lease_seconds=1)
    job, seen = quick.operator.ok("POST", "/jobs", {"kind": "verify", "view": "graph"}), []
    timers.run(stores, **lease_timers(stores)[0], action=lambda: seen.append(eventually(named)))
    assert seen == [True]


def test_batch_is_settled_while_the_broker_is_down(quick, rig, stores):
    quick.agent()
    run_batch(stores, "graph", lambda _: rig.broker.kill())
    assert quick.status()["stages"]["graph"]["lag"] == 0


def test_restart_of_the_journal_under_a_batch_uses_up_no_attempt(quick, stores):
    def handle(_):
        quick.journal.kill()
        restart.start()
        stores.journal.run(check_journal())

    quick.agent()
    restart = threading.Timer(0.5, quick.journal.start)
    with pytest.raises(TryLater):
        run_batch(stores, "graph", handle)
    restart.join()
    assert quick.journal.client.hvals("postroom:attempts:graph") == [b"0"]


def worker_of(stores):
    """A worker's start: it knows nothing of what the one before it did."""
    return Batches(stores.journal, stores.health, 1)


def attempt(stores, worker, error):
    """Lease the graph's next batch, whatever its last lease, and end it with this error."""

    def handle(_):
        raise error

    lease = eventually(lambda: lease_batch(stores, "graph", lease_ms=1))
    with pytest.raises(type(error)):
        worker.run("graph", lease, handle)


def parked(quick):
    return [letter["error"] for letter in quick.operator.ok("GET", "/dead-letters")["dead_letters"]]


def test_event_that_ends_five_workers_is_parked(quick, stores):
    quick.agent()
    for _ in range(5):
        attempt(stores, worker_of(stores), SystemExit())
    assert parked(quick) == []
    worker_of(stores).run("graph", eventually(lambda: lease_batch(stores, "graph", lease_ms=1)), pytest.fail)
    assert parked(quick) == ["The worker died, or lost its lease, in each of 5 attempts."]


def test_workers_that_die_during_an_outage_park_nothing(quick, stores):
    quick.agent()
    for _ in range(6):
        attempt(stores, worker_of(stores), SystemExit())
        attempt(stores, worker_of(stores), TryLater("It is down."))
    assert parked(quick) == []


def test_workers_that_outlive_their_leases_park_nothing(quick, stores):
    """Each attempt is still running when the next begins, as when the journal restarts under a slow store."""
    workers, begun = [worker_of(stores), worker_of(stores)] * 4, []

    def lose_the_lease(batch):
        begun.append(len(batch))
        if workers:
            lease = eventually(lambda: lease_batch(stores, "graph", lease_ms=1))
            workers.pop().run("graph", lease, lose_the_lease)

    quick.agent()
    lose_the_lease([])
    assert (begun, parked(quick)) == ([0] + [1] * 8, [])
    assert not quick.journal.client.exists("postroom:attempts:graph", "postroom:begun:graph")


def test_fifth_failure_of_one_worker_parks_an_event(quick, stores):
    quick.agent()
    worker = worker_of(stores)
    for _ in range(5):
        assert parked(quick) == []
        attempt(stores, worker, ValueError("No good."))
    assert parked(quick) == ["ValueError: No good."]
