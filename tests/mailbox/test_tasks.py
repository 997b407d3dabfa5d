from concurrent.futures import ThreadPoolExecutor

from tests.support.api import ids, refusal

STATES = ("submitted", "working", "input_required", "completed", "failed", "rejected", "canceled", "expired")
ENDINGS = {"completed", "failed", "submitted"}
SETTLING = {"canceled", "submitted"}
ALLOWED = {
    "submitted": {
        "sender": {"canceled"},
        "overseer": {"canceled"},
        "first": {"working", "rejected"},
        "second": {"working", "rejected"},
    },
    "working": {"sender": SETTLING, "overseer": SETTLING, "first": {"input_required", *ENDINGS}},
    "input_required": {
        "sender": {"working", *SETTLING},
        "overseer": SETTLING,
        "first": {"working", *ENDINGS},
    },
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
                # Taking a task back also offers it, in an event of its own.
                assert quick.seq() == before + expected * (1 + (target == "submitted" and role != "first"))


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


def test_compare_and_set_refuses_a_task_that_has_moved(api):
    lead, worker = api.agents("lead", "worker")
    task = lead.send(worker, kind="task")
    worker.move(task, "working", expected="submitted")
    assert refusal(lead.try_move(task, "canceled", expected="submitted")) == (409, "unexpected_state")
    lead.move(task, "canceled", expected="working")
    assert [message["notice"] for message in worker.wait()] == ["canceled"]


def test_disabling_an_agent_abandons_its_tasks(api):
    lead, worker, other = api.agents("lead", "worker", "other")
    shared, own = lead.send([worker, other], kind="task"), lead.send(worker, kind="task")
    worker.move(shared, "working")
    api.operator.ok("POST", f"/agents/{worker.name}/disable")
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
