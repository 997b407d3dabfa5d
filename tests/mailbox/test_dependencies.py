import pytest

from tests.support.api import ids, refusal
from tests.support.timed import LATER


def complete(worker, task, note=None):
    worker.move(task, "working")
    return worker.move(task, "completed", note=note)


def waiting_for(sender, to, *prerequisites, subject="Dependent", **fields):
    return sender.send(to, subject, kind="task", depends_on=[one["seq"] for one in prerequisites], **fields)


def test_blocked_task_sleeps_and_then_arrives_with_its_prerequisites_results(timed):
    lead, builder, tester = timed.agents("lead", "builder", "tester")
    parser, lexer = (lead.send(builder, subject, kind="task") for subject in ("Parser", "Lexer"))
    task = waiting_for(lead, tester, parser, lexer, parser, priority="urgent")
    assert task["blocked_by"] == [parser["id"], lexer["id"]]
    tester.mark(task)
    for _ in range(2):
        counts = tester.attach(stale_after_seconds=0)["counts"]
        assert (counts["stale"], counts["new"], counts["important"], counts["pending"]) == (0, 0, 0, 1)
    assert (tester.wait(), tester.claim()) == ([], None)
    assert refusal(tester.try_move(task, "working")) == (409, "blocked")

    complete(builder, lexer, "Lexed.\n\nAll of it.")
    assert (lead.get(task)["task"]["blocked_by"], tester.wait()) == ([parser["id"]], [])
    after = timed.seq()
    complete(builder, parser, "Parsed.")
    notice, arrived = tester.wait(after=after)
    assert (arrived["id"], arrived["freshness"], arrived["important"]) == (task["id"], "new", True)
    assert "blocked_by" not in arrived["task"]
    assert (notice["notice"], notice["seq"]) == ("ready", arrived["task"]["ready_notice"])
    assert notice["body"] == (
        "The task can start. It waited for:"
        f"\n\n## Parser\n{parser['id']} (#{parser['seq']}), completed. Its result:\nParsed."
        f"\n\n## Lexer\n{lexer['id']} (#{lexer['seq']}), completed. Its result:\nLexed.\n\nAll of it."
    )
    assert tester.claim()["id"] == task["id"]

    timed.operator.retract({"id": lead.get(lexer)["task"]["history"][-1]["seq"]}, purge=True)
    lead.retract(parser)
    body = tester.get(notice)["body"]
    assert "Lexer" in body
    assert not any(word in body for word in ("Parse", "Lexed"))


def test_task_whose_prerequisites_are_done_is_new_at_once_and_has_their_results(timed):
    lead, worker, other = timed.agents("lead", "worker", "other")
    done = lead.send("@me", kind="task")
    complete(lead, done, "The result.")
    task = waiting_for(lead, worker, done)
    assert "blocked_by" not in task
    for holder in (worker, other):
        claimed = holder.claim()
        assert holder.get({"id": claimed["task"]["ready_notice"]})["body"].endswith("The result.")
        lead.move(task, "submitted", to=other.name)


@pytest.mark.parametrize("ending", ["failed", "rejected", "canceled", "retracted", "expired"])
def test_sender_hears_of_a_dead_end_and_may_start_the_task_anyway(timed, ending):
    lead, builder, tester = timed.agents("lead", "builder", "tester")
    first = lead.send(builder, kind="task", expires_at=LATER)
    early = waiting_for(lead, tester, first)
    {
        "failed": lambda: (builder.claim(), builder.move(first, "failed", note="No disk.")),
        "rejected": lambda: builder.move(first, "rejected"),
        "canceled": lambda: lead.move(first, "canceled"),
        "retracted": lambda: lead.retract(first),
        "expired": lambda: timed.fall_due("expire", first),
    }[ending]()
    late = waiting_for(lead, tester, first)
    for task in (early, late):
        (told,) = lead.wait(in_reply_to=task["id"])
        assert (told["notice"], told["important"]) == ("blocked", True)
        assert first["id"] in told["body"]
    lead.move(late, "canceled")
    assert tester.wait() == []
    assert tester.try_move(early, "submitted").status_code == 409

    assert lead.move(early, "submitted")["history"][-1]["move"] == "started"
    notice, _ = tester.wait()
    assert ("No disk." in notice["body"]) == (ending == "failed")
    assert tester.claim()["id"] == early["id"]


def test_dependency_shows_nothing_that_its_reader_may_not_read(timed):
    lead, builder, rival, tester = timed.agents("lead", "builder", "rival", "tester")
    secret, other = (lead.send([builder, rival], "Secret plan", kind="task") for _ in range(2))
    shared = lead.send([builder, tester], kind="task")
    task = waiting_for(rival, tester, secret, other, builder.send([rival, tester], kind="task"))
    seen = tester.get(task)
    assert seen["task"]["blocked_by"] == [*seen["depends_on"], "hidden"]
    assert len(seen["depends_on"]) == 1
    assert secret["id"] not in str(tester.ok("GET", "/tasks"))

    # The rival may read the task, but its result went to the lead alone.
    complete(builder, secret, "For the lead.")
    rival.move(task, "submitted")
    body = tester.get({"id": tester.get(task)["task"]["ready_notice"]})["body"]
    assert "Secret plan" in body
    assert "For the lead." not in body

    before, missing = timed.seq(), {"seq": 10**9}
    refused = [rival.try_send(tester, kind="task", depends_on=[one["seq"]]) for one in (shared, missing)]
    assert [refusal(response) for response in refused] == [(404, "not_found")] * 2
    assert str(shared["seq"]) in refused[0].json()["detail"]
    assert timed.seq() == before


def test_bad_prerequisites_are_refused_by_name(timed):
    lead = timed.agent()
    note, task = lead.send("@me"), lead.send("@me", kind="task")
    before = timed.seq()
    assert refusal(lead.try_send("@me", kind="task", depends_on=note["id"])) == (422, "not_a_task")
    assert refusal(lead.try_send("@me", depends_on=[task["id"]])) == (422, "invalid_request")
    many = lead.try_send("@me", kind="task", depends_on=list(range(1, 102)))
    assert "POSTROOM_MAX_PREREQUISITES" in many.json()["detail"]
    assert timed.seq() == before

    sent = waiting_for(lead, "@me", task, idempotency_key="once")
    assert waiting_for(lead, "@me", task, idempotency_key="once")["blocked_by"] == sent["blocked_by"]
    assert refusal(lead.try_send("@me", "Dependent", kind="task", idempotency_key="once"))[0] == 409


def test_blocked_task_stays_blocked_through_marks_replies_and_a_hand_over(timed):
    lead, worker, other = timed.agents("lead", "worker", "other")
    first = lead.send("@me", kind="task")
    task = waiting_for(lead, worker, first)
    worker.reply(task, "Noted.")
    for mark in ("quarantined", "resumed", "archived"):
        worker.mark(task, mark)
    assert (worker.claim(), worker.attach()["stale"], worker.attach()["stale"]) == (None, [], [])
    lead.move(task, "submitted", to=other.name)
    assert (other.claim(), other.wait()) == (None, [])
    complete(lead, first)
    assert (worker.claim(), worker.wait()) == (None, [])
    assert other.claim()["id"] == task["id"]


def test_many_dependents_are_started_in_steps_and_each_once(timed):
    lead, worker = timed.agents("lead", "worker")
    first = lead.send("@me", kind="task")
    tasks = [waiting_for(lead, worker, first) for _ in range(130)]
    complete(lead, first)
    started = worker.page(kind="task", freshness="new")["total"]
    assert 0 < started < len(tasks)
    for _ in range(3):
        timed.run_deadlines()
    assert ids(worker.page(kind="task", freshness="new", limit=200)["messages"]) == ids(tasks)[::-1]
    assert worker.page(kind="answer")["total"] == len(tasks)
    assert not timed.fall_due("dependents", first)


def test_long_results_share_one_notice_and_the_short_ones_stay_whole(timed):
    lead, worker = timed.agents("lead", "worker")
    prerequisites = [lead.send("@me", kind="task") for _ in range(10)]
    for task, note in zip(prerequisites, ["ü" * 130_000] * 9 + ["Short."], strict=True):
        complete(lead, task, note)
    waiting_for(lead, worker, *prerequisites)
    body = worker.wait()[1]["body"]
    assert (body.count("[Cut here."), body[-7:]) == (9, "\nShort.")
    assert 2_000_000 < len(body.encode()) < 2_110_000
    assert "\ufffd" not in body


def test_results_go_on_though_the_lead_has_been_disabled(timed):
    lead, builder, tester = timed.agents("lead", "builder", "tester")
    waiting_for(lead, tester, first := lead.send(builder, kind="task"))
    timed.operator.ok("POST", f"/agents/{lead.name}/disable")
    complete(builder, first, "It is built.")
    assert "It is built." in tester.get({"id": tester.claim()["task"]["ready_notice"]})["body"]
