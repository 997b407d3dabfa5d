"""Claiming the next task, and the board."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import Caller, ids, refusal
from tests.support.stack import eventually
from tests.support.timed import LATER


def all_claimed(worker, **fields):
    return ids(iter(lambda: worker.claim(**fields), None))


def test_next_task_is_by_priority_and_then_age_and_only_from_the_senders_named(timed):
    lead, other, third, worker = timed.agents("lead", "other", "third", "worker")
    order = ("low", "normal", "urgent", "high", "normal", "urgent")
    tasks = [(lead, other)[i % 2].send(worker, kind="task", priority=one) for i, one in enumerate(order)]
    rest = third.send(worker, kind="task", priority="urgent")
    lead.send(worker, kind="question")
    assert all_claimed(worker, sender=f"{lead.name}, {other.name}") == ids(
        tasks[i] for i in (2, 5, 3, 1, 4, 0)
    )
    assert all_claimed(worker) == [rest["id"]]
    assert refusal(worker.request("POST", "/tasks/claim", {"from": "nobody-here"})) == (422, "unknown_agent")


def test_only_ready_tasks_are_claimed(timed):
    lead, worker, rival = timed.agents("lead", "worker", "rival")
    worker.attach()
    stale = lead.send(worker, kind="task")
    worker.page()
    worker.attach()
    declined, aside, taken, canceled = (lead.send([worker, rival], kind="task") for _ in range(4))
    worker.move(declined, "rejected")
    worker.mark(aside, "quarantined")
    rival.move(taken, "working")
    lead.move(canceled, "canceled")
    assert worker.claim() is None
    worker.mark(stale, "resumed")
    worker.mark(aside, "resumed")
    rival.move(taken, "submitted")
    assert all_claimed(worker) == ids([stale, aside, taken])


def test_overdue_task_is_expired_and_passed_over(timed):
    lead, worker = timed.agents("lead", "worker")
    ends = time.time() + 2
    overdue, wanted = lead.send(worker, kind="task", expires_at=ends), lead.send(worker, kind="task")
    eventually(lambda: timed.now_ms() > ends * 1000)
    assert worker.claim()["id"] == wanted["id"]
    assert lead.get(overdue)["task"]["state"] == "expired"


def test_resend_gives_the_same_task_and_claims_no_other(timed):
    lead, worker = timed.agents("lead", "worker")
    assert worker.claim(idempotency_key="one") is None
    first, second = (lead.send(worker, kind="task") for _ in range(2))
    assert worker.claim(idempotency_key="one")["id"] == first["id"]
    worker.move(first, "completed")
    again = worker.claim(idempotency_key="one")
    assert (again["id"], again["task"]["state"]) == (first["id"], "completed")
    assert worker.claim(idempotency_key="two")["id"] == second["id"]


def test_waiting_workers_on_two_producers_each_get_another_task(timed, rig):
    second, lead, workers = rig.serve(timed.journal), timed.agent(), timed.agents(*["worker"] * 6)
    callers = [Caller((timed, second)[i % 2], one.token) for i, one in enumerate(workers)]
    with ThreadPoolExecutor(len(callers)) as pool:
        claims = [pool.submit(caller.claim, 50) for caller in callers]
        eventually(lambda: all(timed.redis.hexists("postroom:seen", one.name) for one in workers))
        tasks = [lead.send(workers, kind="task") for _ in workers]
        assert sorted(ids(claim.result() for claim in claims)) == sorted(ids(tasks))


def test_board_sorts_the_readable_tasks_and_counts_them_all(timed):
    lead, worker, restarted, stranger = timed.agents("lead", "worker", "restarted", "stranger")
    tasks = {name: lead.send(worker, name, kind="task") for name in ("held", "failed", "completed", "ready")}
    for name in ("held", "failed", "completed"):
        worker.claim()
        if name != "held":
            worker.move(tasks[name], name)
    unlisted = lead.send(worker, kind="task")
    tasks["stale"] = lead.send(restarted, kind="task")
    restarted.attach(stale_after_seconds=0)
    tasks["scheduled"] = lead.send(worker, kind="task", deliver_at=LATER)
    tasks["blocked"] = lead.send(worker, kind="task", depends_on=[unlisted["id"], tasks["held"]["id"]])

    board = lead.ok("GET", "/tasks", limit=1)
    assert board.pop("counts") == dict.fromkeys(tasks, 1) | {"ready": 2}
    assert {name: ids(found) for name, found in board.items()} == {
        name: [task["id"]] for name, task in (tasks | {"prerequisites": unlisted}).items()
    }
    assert lead.ok("GET", "/tasks", since=LATER)["counts"]["failed"] == 0
    assert not any(stranger.ok("GET", "/tasks")["counts"].values())
    assert tasks["scheduled"]["id"] in ids(timed.operator.ok("GET", "/tasks")["scheduled"])


def test_board_goes_on_past_a_step(timed):
    lead, workers = timed.agent(), timed.agents(*["worker"] * 50)
    tasks = [lead.send(workers, kind="task") for _ in range(45)]
    board = workers[0].ok("GET", "/tasks")
    assert (board["counts"]["ready"], ids(board["ready"])) == (45, ids(tasks))
