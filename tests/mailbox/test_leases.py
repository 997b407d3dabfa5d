"""Leases, taking back, handing over, and what an overseer may settle."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import ids, refusal
from tests.support.stack import eventually
from tests.support.timed import LATER, Timed


def state(agent, task):
    return agent.get(task)["task"]["state"]


def heartbeat(agent, task, attempt):
    return agent.request("POST", f"/messages/{task['id']}/heartbeat", {"attempt": attempt})


def test_lapsed_claim_comes_back_as_new_and_its_old_holder_cannot_finish(timed):
    lead, dead, other = timed.agents("lead", "dead", "other")
    task = lead.send([dead, other], "Port the parser", kind="task", lease_seconds=60)
    other.attach()
    assert dead.move(task, "working")["lease_seconds"] == 60
    other.attach()  # A plain release would give it to this session as stale.
    after = timed.seq()
    timed.lapse(dead, task)

    assert ids(other.wait(after=after)) == [task["id"]]
    for party in (lead, dead):
        (told,) = party.wait(in_reply_to=task["id"])
        assert (told["from"], told["notice"], told["important"]) == ("postroom", "submitted", True)
        assert told["subject"] == "Task lapsed: now submitted: Port the parser"
    assert refusal(dead.try_move(task, "completed")) == (409, "claim_lost")
    assert other.claim()["task"]["attempts"] == 2
    assert refusal(dead.try_move(task, "completed")) == (409, "claim_lost")
    done = other.move(task, "completed", note="Merged.")
    assert done["result"] == lead.get(task)["task"]["result"] == "Merged."
    assert [(move["move"], move["by"], move["note"]) for move in lead.get(task)["task"]["history"]] == [
        ("claimed", dead.name, None),
        ("lapsed", "postroom", None),
        ("claimed", other.name, None),
        ("completed", other.name, "Merged."),
    ]
    assert dead.get(task)["task"]["result"] is None
    assert not timed.check_lease(task)


def test_third_lapse_fails_the_task_and_a_release_is_no_lapse(timed):
    lead, worker = timed.agents("lead", "worker")
    task = lead.send(worker, kind="task")
    worker.claim(lease_seconds=60)
    worker.move(task, "submitted")
    assert worker.standing(task) == ("unread", "new")
    for expected in ("submitted", "submitted", "failed"):
        worker.claim(lease_seconds=60)
        worker.move(task, "input_required")
        timed.lapse(worker, task)
        assert state(lead, task) == expected
    assert worker.claim() is None
    assert lead.get(task)["task"]["result"].endswith("That makes 3 claims that have lapsed.")
    assert lead.attach()["counts"]["awaiting"] == 0


def test_claim_has_the_shorter_lease_and_none_without_the_field(timed):
    lead, worker = timed.agents("lead", "worker")
    for own, asked, expected in ((60, 90, 60), (90, 1.5, 1.5), (None, 5, 5), (None, None, None)):
        task = lead.send(worker, kind="task", lease_seconds=own)
        assert worker.move(task, "working", lease_seconds=asked).get("lease_seconds") == expected
    assert not timed.check_lease(task)


@pytest.mark.parametrize(
    ("sign", "heartbeats", "kept"),
    [
        ("call", False, True),
        ("watcher", False, True),
        ("heartbeat", True, True),
        ("call", True, False),
        ("watcher", True, False),
    ],
)
def test_what_keeps_a_claim(timed, sign, heartbeats, kept):
    lead, worker = timed.agents("lead", "worker")
    task = lead.send(worker, kind="task")
    worker.claim(lease_seconds=600, heartbeats=heartbeats)
    timed.fall_silent(worker, task)
    {
        "call": worker.page,
        "watcher": lambda: worker.wait(passive=True),
        "heartbeat": lambda: heartbeat(worker, task, 1).raise_for_status(),
    }[sign]()
    assert timed.check_lease(task)
    assert state(lead, task) == ("working" if kept else "submitted")


@pytest.mark.parametrize("waiting", ["wait", "claim"])
def test_open_wait_keeps_calling_and_makes_no_mail_old(timed, waiting):
    lead, worker = timed.agents("lead", "worker")
    lead.send(worker, kind="task")
    worker.attach()
    worker.claim(lease_seconds=1)

    def next_call():
        before = timed.redis.hget("postroom:seen", worker.name)
        eventually(lambda: timed.redis.hget("postroom:seen", worker.name) != before)

    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(getattr(worker, waiting), 50)
        next_call()
        quiet = lead.send(worker, wake=False)
        next_call()
        next_call()
        assert not ended.done()
        assert int(timed.redis.hget("postroom:seen", worker.name).split(b":")[1]) < quiet["seq"]
        lead.send(worker, kind="task")
        assert ended.result()


def test_outage_lapses_nothing_and_every_lease_starts_afresh(rig):
    api = Timed(rig)
    lead, worker = api.agents("lead", "worker")
    task = lead.send(worker, kind="task")
    worker.claim(lease_seconds=600)
    eventually(lambda: api.redis.exists("postroom:serving"))
    api.process.kill()
    api.fall_silent(worker, task)
    api.redis.hset("postroom:serving", mapping={"since": 1, "last": api.now_ms() - 3_500_000})
    assert api.fall_due("lapse", task)

    restarted_ms = api.now_ms()
    api.process.start()
    eventually(lambda: int(api.redis.hget("postroom:serving", "last")) >= restarted_ms)
    assert api.fall_due("lapse", task)
    assert state(lead, task) == "working"
    assert api.redis.zscore("postroom:deadlines", f"lapse:{task['seq']}") >= restarted_ms + 600_000


def test_attempt_tells_two_claims_of_one_name_apart(timed):
    lead, worker = timed.agents("lead", "worker")
    task = lead.send(worker, kind="task")
    worker.claim(lease_seconds=60, heartbeats=True)
    timed.lapse(worker, task)
    assert worker.ok("POST", "/tasks/claim", {"lease_seconds": 60})["attempt"] == 2
    assert refusal(worker.try_move(task, "completed", attempt=1)) == (409, "claim_lost")
    assert refusal(heartbeat(worker, task, 1)) == refusal(heartbeat(lead, task, 2)) == (409, "claim_lost")
    worker.attach()
    worker.attach()
    assert worker.standing(task) == ("read", "stale")
    assert worker.move(task, "completed", attempt=2)["state"] == "completed"
    assert refusal(heartbeat(worker, task, 2)) == (409, "task_closed")


@pytest.mark.parametrize("who", ["sender", "overseer", "operator"])
def test_task_is_taken_back_and_handed_over_under_the_real_name(timed, who):
    lead, first, second, newcomer = timed.agents("lead", "first", "second", "newcomer")
    boss = {"sender": lead, "overseer": timed.agent(overseer=True), "operator": timed.operator}[who]
    task = lead.send([first, second], kind="task")
    first.move(task, "working")
    assert refusal(first.try_move(task, "submitted", to=second.name)) == (403, "not_your_move")
    last = boss.move(task, "submitted", note="Too slow.")["history"][-1]
    assert (last["move"], last["by"], last["note"]) == ("taken_back", boss.name or "operator", "Too slow.")
    assert refusal(first.try_move(task, "failed")) == (409, "claim_lost")
    assert first.wait(in_reply_to=task["id"])[0]["body"].endswith("Too slow.")

    second.claim()
    assert refusal(newcomer.request("GET", f"/messages/{task['id']}")) == (404, "not_found")
    after = timed.seq()
    assert boss.move(task, "submitted", to=newcomer.name.upper())["offered_to"] == [newcomer.name]
    assert ids(newcomer.wait(after=after)) == newcomer.ids(sender=lead) == [task["id"]]
    assert newcomer.name in newcomer.get(task)["recipients"]
    assert lead.reply(task)["recipients"] == [newcomer.name]
    for former in (first, second):
        assert (former.get(task)["freshness"], former.claim()) == ("history", None)
        assert former.try_move(task, "working").status_code == 409
        assert refusal(former.try_mark(task, "resumed")) == (409, "not_open_work")

    newcomer.claim()
    newcomer.move(task, "submitted")
    assert first.claim() is None
    assert newcomer.move(task, "rejected")["state"] == "rejected"


def test_hand_over_refuses_bad_addresses_and_changes_nothing(timed):
    lead, worker, unwilling = timed.agents("lead", "worker", "unwilling")
    task = lead.send(worker, kind="task")
    unwilling.grant("block", lead)
    before = timed.seq()
    assert refusal(lead.try_move(task, "submitted", to="nobody-here")) == (422, "unknown_agent")
    assert refusal(timed.operator.try_move(task, "submitted", to=unwilling.name)) == (403, "blocked")
    assert refusal(lead.try_move(task, "canceled", to=worker.name)) == (422, "invalid_request")
    assert refusal(worker.try_move(task, "working", lease_seconds=0.5)) == (422, "invalid_request")
    assert refusal(worker.try_move(task, "working", lease_seconds=1e9)) == (422, "limit_exceeded")
    assert refusal(lead.try_send(worker, lease_seconds=5)) == (422, "invalid_request")
    assert refusal(timed.operator.try_move(task, "working")) == (403, "not_your_move")
    assert timed.seq() == before


def test_overseer_closes_a_question_for_good(timed):
    lead, slow, wary = timed.agents("lead", "slow", "wary")
    overseer, question = timed.agent(overseer=True), lead.send([slow, wary], "Ship it?", kind="question")
    wary.mark(question, "quarantined")
    assert refusal(lead.try_move(question, "canceled")) == (409, "not_a_task")
    overseer.move(question, "canceled", note="Shipped.")
    assert lead.get(question)["closed_by"] == overseer.name
    assert lead.wait(in_reply_to=question["id"])[-1]["subject"] == "Question closed: Ship it?"
    assert (lead.attach()["counts"]["awaiting"], slow.get(question)["freshness"]) == (0, "history")
    assert refusal(wary.try_mark(question, "resumed")) == (409, "not_open_work")
    assert refusal(timed.operator.try_move(question, "canceled")) == (409, "task_closed")


def test_wait_on_a_task_ends_on_a_reply_to_its_notice(timed):
    lead, worker = timed.agents("lead", "worker")
    task = lead.send(worker, "Port the parser", kind="task")
    worker.claim()
    worker.move(task, "input_required", note="Which grammar?")
    answer = lead.reply(lead.wait(in_reply_to=task["id"])[0], "The new one.")
    (heard,) = worker.wait(in_reply_to=task["id"])
    assert (heard["id"], heard["subject"]) == (answer["id"], "Re: Port the parser")


def test_history_gives_its_newest_notes_and_names_those_that_it_cuts(timed):
    lead, worker = timed.agents("lead", "worker")
    task, note = lead.send(worker, kind="task"), "é" * 125_000
    for target in ("working", "input_required") * 3:
        worker.move(task, target, note=note)
    history = lead.get(task)["task"]["history"]
    assert [move["note"] == note for move in history] == [False] * 2 + [True] * 4
    assert [move.get("note_cut") for move in history] == [True] * 2 + [None] * 4
    assert set(history[1]["note"]) == {"é"}
    worker.retract({"id": history[-1]["seq"]})
    assert lead.get(task)["task"]["history"][-1]["note"] is None


@pytest.mark.parametrize(
    ("first", "second", "end"), [("expire", "lapse", "expired"), ("lapse", "expire", "failed")]
)
def test_task_ends_once_when_two_of_its_deadlines_are_due_together(timed, first, second, end):
    lead, worker = timed.agents("lead", "worker")
    task = lead.send(worker, kind="task", lease_seconds=60, expires_at=LATER)
    for _ in range(2):
        worker.claim()
        timed.lapse(worker, task)
    worker.claim()
    timed.check_lease(task)
    timed.fall_silent(worker, task)
    timed.redis.zadd("postroom:deadlines", {f"{second}:{task['seq']}": 2})
    timed.fall_due(first, task)
    assert [move["state"] for move in lead.get(task)["task"]["history"]][-2:] == ["working", end]
    assert timed.redis.zscore("postroom:deadlines", f"{second}:{task['seq']}") is None


def test_stall_gives_a_long_lease_ten_seconds_and_not_a_new_start(timed):
    lead, worker = timed.agents("lead", "worker")
    task = lead.send(worker, kind="task")
    worker.claim(lease_seconds=600)
    timed.check_lease(task)
    timed.fall_silent(worker, task)
    stalled_ms = timed.now_ms()
    timed.redis.hset("postroom:serving", "last", stalled_ms - 2000)
    eventually(lambda: int(timed.redis.hget("postroom:serving", "last")) >= stalled_ms)
    timed.fall_due("lapse", task)
    assert state(lead, task) == "working"
    assert (
        stalled_ms + 10_000
        <= timed.redis.zscore("postroom:deadlines", f"lapse:{task['seq']}")
        < stalled_ms + 300_000
    )


def test_leased_task_of_a_disabled_holder_is_new_to_the_others(timed):
    lead, holder, other = timed.agents("lead", "holder", "other")
    task = lead.send([holder, other], kind="task", lease_seconds=60)
    holder.claim()
    other.attach(stale_after_seconds=0)
    timed.operator.ok("POST", f"/agents/{holder.name}/disable")
    assert other.claim()["id"] == task["id"]
