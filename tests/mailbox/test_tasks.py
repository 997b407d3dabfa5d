from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Barrier

from tests.support.api import ids, refusal
from tests.support.stack import eventually

STATES = ("submitted", "working", "input_required", "completed", "failed", "rejected", "canceled", "expired")
ENDINGS = {"completed", "failed", "submitted"}
ALLOWED = {
    "submitted": {
        "sender": {"canceled"},
        "first": {"working", "rejected"},
        "second": {"working", "rejected"},
    },
    "working": {"sender": {"canceled"}, "first": {"input_required", *ENDINGS}},
    "input_required": {"sender": {"canceled", "working"}, "first": {"working", *ENDINGS}},
    "completed": {},
}
PATHS = {
    "working": ["working"],
    "input_required": ["working", "input_required"],
    "completed": ["working", "completed"],
}


def test_exactly_the_moves_of_the_table_are_allowed(quick):
    who = {
        role: quick.register(role, overseer=role == "overseer")
        for role in ("sender", "first", "second", "overseer")
    }
    for start, allowed in ALLOWED.items():
        for role, agent in who.items():
            for target in STATES:
                task = who["sender"].send(["first", "second"], kind="task")
                for step in PATHS.get(start, ()):
                    who["first"].move(task, step)
                before, response = quick.seq(), agent.try_move(task, target)
                expected = target in allowed.get(role, ())
                assert response.status_code in ((200,) if expected else (403, 409)), (start, role, target)
                assert quick.seq() == before + expected


def test_lead_hears_the_question_and_the_result_and_the_losers_sleep(quick):
    lead, winner, loser = quick.agents("lead", "winner", "loser")
    winner.attach()
    task = lead.send("*", "Port the parser", kind="task")
    assert ids(winner.wait()) == ids(loser.wait()) == [task["id"]]
    assert winner.move(task, "working")["assignee"] == winner.name
    assert loser.wait(0.1) == lead.wait(0.1) == lead.wait(in_reply_to=task["id"]) == []

    winner.move(task, "input_required", note="Which grammar?")
    (asked,) = lead.wait(5, in_reply_to=task["id"])
    assert (asked["kind"], asked["notice"], asked["from"]) == ("answer", "input_required", winner.name)
    assert asked["body"].endswith("Which grammar?")
    lead.move(task, "working", note="The new one.")

    assert ids(winner.attach()["stale"]) == [task["id"]]
    assert refusal(winner.try_move(task, "completed")) == (409, "stale_undecided")
    assert "completed or failed" in winner.try_mark(task, "done").json()["detail"]
    winner.mark(task, "resumed")
    done = winner.move(task, "completed", note="Merged.", expected="working")
    (result,) = lead.wait(5, in_reply_to=task["id"], after=asked["seq"])
    assert (result["notice"], result["body"][-7:]) == ("completed", "Merged.")
    assert [move["state"] for move in done["history"]] == [
        "working",
        "input_required",
        "working",
        "completed",
    ]
    assert loser.wait(0.1) == []


def test_twenty_claims_at_once_make_one_assignee(api, neo):
    lead, workers = api.agent(), [api.agent() for _ in range(20)]
    task, barrier = lead.send("*", kind="task"), Barrier(20)

    def claim(worker):
        barrier.wait()
        return worker.try_move(task, "working").status_code

    with ThreadPoolExecutor(20) as pool:
        codes = list(pool.map(claim, workers))
    assert sorted(codes) == [200] + [409] * 19
    assert [worker.get(task)["freshness"] for worker in workers] == [
        "pending" if c == 200 else "history" for c in codes
    ]
    api.settle()
    stored = neo.run("MATCH (m:Message {id: $id}) RETURN m.task_state, m.assignee", id=task["id"])
    assert stored == [["working", workers[codes.index(200)].name]]


def test_released_task_is_offered_again_but_never_as_new_to_a_later_session(quick):
    lead, first, awake, restarted = quick.agents("lead", "first", "awake", "restarted")
    task = lead.send("*", kind="task")
    first.move(task, "working")
    restarted.mark(task)
    restarted.attach()
    later = lead.send(awake)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(awake.ok, "GET", "/wait", after=later["seq"])
        first.mark(task, "abandoned")
        assert ids(waiting.result()["messages"]) == [task["id"]]
    assert awake.wait(after=waiting.result()["next_after"]) == []
    assert restarted.standing(task) == ("read", "stale")
    assert awake.move(task, "rejected")["state"] == "submitted"
    restarted.mark(task, "abandoned")
    assert lead.get(task)["task"]["state"] == "rejected"


def test_overdue_task_is_refused_before_the_sweep_and_both_sides_hear_after_it(api, stack):
    lead, worker = api.agents("lead", "worker")
    with stack.paused("relay"):
        deadline = datetime.now(UTC) + timedelta(seconds=3)
        late, claimed = (lead.send(worker, kind="task", expires_at=deadline.isoformat()) for _ in range(2))
        worker.move(claimed, "working")
        eventually(lambda: datetime.now(UTC) > deadline)
        before = api.seq()
        assert refusal(worker.try_move(late, "working")) == (409, "task_expired")
        assert refusal(worker.try_mark(late, "abandoned")) == (409, "task_expired")
        assert api.seq() == before
    for agent, task in ((lead, late), (lead, claimed), (worker, claimed)):
        assert [message["notice"] for message in agent.wait(20, in_reply_to=task["id"])] == ["expired"]
    assert worker.standing(late) == ("unread", "history")
    api.settle()


def test_compare_and_set_refuses_a_task_that_has_moved(quick):
    lead, worker = quick.agents("lead", "worker")
    task = lead.send(worker, kind="task")
    worker.move(task, "working", expected="submitted")
    assert refusal(lead.try_move(task, "canceled", expected="submitted")) == (409, "unexpected_state")
    lead.move(task, "canceled", expected="working")
    assert [message["notice"] for message in worker.wait()] == ["canceled"]


def test_disabling_an_agent_abandons_its_tasks(quick):
    lead, worker, other = quick.agents("lead", "worker", "other")
    shared, own = lead.send([worker, other], kind="task"), lead.send(worker, kind="task")
    worker.move(shared, "working")
    quick.operator.ok("POST", f"/agents/{worker.name}/disable")
    assert {m["in_reply_to"]: m["notice"] for m in lead.wait()} == {
        shared["id"]: "submitted",
        own["id"]: "rejected",
    }
    assert other.move(shared, "working")["assignee"] == other.name


def test_policy_and_disabling_reach_more_work_than_one_step_takes(quick):
    lead, restarts, leaves = quick.agents("lead", "restarts", "leaves")
    for _ in range(210):
        lead.send("*", kind="task")
    assert restarts.attach(stale_after_seconds=0, stale_policy="abandon")["counts"]["stale"] == 0
    quick.operator.ok("POST", f"/agents/{leaves.name}/disable")
    assert lead.attach()["counts"]["awaiting"] == 0
