"""Mail with `deliver_at`."""

import pytest

from tests.support.api import ids, refusal
from tests.support.timed import LATER


@pytest.mark.parametrize("kind", ["note", "question", "task"])
def test_message_exists_only_for_its_sender_until_it_arrives_as_new(timed, kind):
    lead, worker, deputy = timed.agents("lead", "worker", "deputy")
    worker.grant("read_inbox", deputy)
    root = lead.send(worker, wake=False)
    sent = lead.reply(root, to=worker.name, kind=kind, priority="high", deliver_at=LATER)
    assert sent["deliver_at"] == lead.get(sent)["deliver_at"] == "2999-01-01T00:00:00.000Z"
    assert lead.ids(box="outbox")[0] == timed.agent(overseer=True).get(sent)["id"]
    for reader in (worker, deputy):
        assert refusal(reader.request("GET", f"/messages/{sent['seq']}")) == (404, "not_found")
        assert reader.ids(box="all") == reader.ids(thread=root["id"]) == [root["id"]]
        assert reader.wait(in_reply_to=root["id"]) == reader.wait(important=True) == []
        assert not any(reader.ok("GET", "/tasks")["counts"].values())
    for _ in range(2):
        assert worker.attach(stale_after_seconds=0)["counts"]["important"] == 0

    after = timed.seq()
    assert timed.fall_due("deliver", sent)
    for wanted in ({}, {"in_reply_to": root["id"]}, {"important": True}, {"from": lead.name}):
        waited = worker.ok("GET", "/wait", timeout=0, after=after, **wanted)
        assert ids(waited["messages"]) == [sent["id"]]
        assert worker.wait(after=waited["next_after"], **wanted) == []
    assert worker.ids(freshness="new") == [sent["id"]]
    assert deputy.get(sent)["receipts"] == [{"agent": worker.name, "state": "unread", "freshness": "new"}]
    worker.attach()
    assert worker.standing(sent) == ("unread", "history" if kind == "note" else "stale")
    assert worker.wait() == []


def test_mail_that_fell_due_while_its_agent_was_away_is_new_to_the_next_session(timed):
    worker = timed.agent()
    unread, read = (worker.send("@me", deliver_at=LATER) for _ in range(2))
    worker.attach()
    timed.fall_due("deliver", read)
    worker.mark(read)
    timed.fall_due("deliver", unread)
    assert ids(worker.attach()["new"]) == [unread["id"]]
    assert worker.standing(read) == ("read", "history")


@pytest.mark.parametrize(
    ("kind", "ending"), [("note", "retract"), ("task", "retract"), ("task", "cancel"), ("question", "cancel")]
)
def test_message_that_is_called_off_never_arrives(timed, kind, ending):
    lead, worker = timed.agents("lead", "worker")
    kept = timed.redis.hget("postroom:meta", "endings") or b"0"
    sent = lead.send(worker, kind=kind, deliver_at=LATER)
    if ending == "retract":
        lead.retract(sent)
    else:
        timed.operator.move(sent, "canceled")
    assert not timed.fall_due("deliver", sent)
    assert (worker.ids(box="all"), lead.attach()["awaiting"]) == ([], [])
    assert timed.redis.hget("postroom:meta", "endings") == kept


def test_recipients_who_are_gone_are_left_out_and_with_none_left_the_sender_is_told(timed):
    lead, here, gone, unwilling = timed.agents("lead", "here", "gone", "unwilling")
    some = lead.send([here, gone], deliver_at=LATER)
    none = lead.send([gone, unwilling], kind="task", deliver_at=LATER)
    unwilling.grant("block", lead)
    timed.operator.ok("POST", f"/agents/{gone.name}/disable")
    timed.fall_due("deliver", some)
    timed.fall_due("deliver", none)
    assert here.get(some)["recipients"] == [here.name]
    assert [told["notice"] for told in lead.wait()] == ["undelivered"]
    assert (lead.get(none)["task"]["state"], unwilling.ids()) == ("rejected", [])


def test_answer_closes_its_question_only_when_it_arrives(timed):
    lead, worker = timed.agents("lead", "worker")
    question = lead.send(worker, kind="question")
    answer = worker.reply(question, "Yes.", deliver_at=LATER)
    assert lead.get(question)["receipts"][0]["state"] == "unread"
    timed.fall_due("deliver", answer)
    assert lead.get(question)["receipts"][0]["state"] == "done"
    assert ids(lead.attach()["important"]) == [answer["id"]]


@pytest.mark.parametrize("due_first", [True, False])
def test_task_waits_for_both_its_time_and_its_prerequisites(timed, due_first):
    lead, worker = timed.agents("lead", "worker")
    first = lead.send("@me", kind="task")
    task = lead.send(worker, kind="task", depends_on=first["id"], deliver_at=LATER)
    assert refusal(lead.try_move(task, "submitted")) == (409, "invalid_move")
    steps = [lambda: timed.fall_due("deliver", task), lambda: (lead.claim(), lead.move(first, "completed"))]
    for step in steps if due_first else steps[::-1]:
        assert (worker.wait(), worker.claim()) == ([], None)
        step()
    assert [message.get("notice") for message in worker.wait()] == ["ready", None]
    assert worker.claim()["id"] == task["id"]


def test_impossible_times_are_refused_by_name_and_the_last_one_is_kept(timed):
    lead = timed.agent()
    before = timed.seq()
    past = lead.try_send("@me", deliver_at="2001-01-01T00:00:00Z")
    backwards = lead.try_send("@me", kind="task", deliver_at=LATER, expires_at="2998-01-01T00:00:00Z")
    for response in (past, backwards):
        assert refusal(response) == (422, "invalid_request")
        assert "`deliver_at`" in response.json()["detail"]
    assert timed.seq() == before
    last = lead.send("@me", deliver_at="9999-12-31T23:59:59.999Z")
    assert lead.get(last)["deliver_at"] == "9999-12-31T23:59:59.000Z"


def test_task_that_came_late_is_as_old_as_its_arrival_when_it_is_released(timed):
    lead, first, second = timed.agents("lead", "first", "second")
    task = lead.send([first, second], kind="task", deliver_at=LATER)
    second.attach(stale_after_seconds=0)
    timed.fall_due("deliver", task)
    first.claim()
    first.mark(task, "abandoned")
    assert ids(second.wait()) == [task["id"]]
    assert second.claim()["id"] == task["id"]


def test_mark_through_a_seq_passes_over_mail_that_arrived_after_it(timed):
    lead, worker = timed.agents("lead", "worker")
    question = lead.send(worker, kind="question", deliver_at=LATER)
    seen = lead.send(worker)
    timed.fall_due("deliver", question)

    def mark(through_seq):
        return worker.ok("POST", "/messages/mark", {"through_seq": through_seq, "as": "done"})["count"]

    assert mark(seen["seq"]) == 1
    waited = worker.ok("GET", "/wait", timeout=0)
    assert ids(waited["messages"]) == [question["id"]]
    assert mark(waited["next_after"]) == 1


def test_neither_a_reply_nor_a_dependent_shows_mail_that_is_not_due(timed):
    lead, worker = timed.agents("lead", "worker")
    later = lead.send(worker, "Surprise", kind="task", deliver_at=LATER)
    assert refusal(lead.try_send(subject=None, in_reply_to=later["id"])) == (409, "not_delivered")
    lead.move(lead.send(worker, kind="task", depends_on=[later["id"]]), "submitted")
    shown = str(worker.page(full=True))
    assert "Task ready" in shown and "Surprise" not in shown and later["id"] not in shown
