import pytest
from standardwebhooks.webhooks import Webhook

from tests.support.api import ids, refusal
from tests.support.cli import Cli
from tests.support.receiver import Receiver
from tests.support.stack import eventually


@pytest.fixture
def waking(rig):
    api = rig.serve(sends_per_minute=0, webhook_allow="loopback")
    rig.postroom("relay", journal=api.journal, lease_seconds=1)
    api.worker = rig.postroom(
        "worker", "wake", journal=api.journal, webhook_allow="loopback", lease_seconds=1
    )
    eventually(lambda: api.status()["stages"]["wake"]["ok"])
    return api


def health(agent):
    return agent.ok("GET", "/webhooks")["webhooks"][0]


def test_fifty_messages_make_one_signed_wake_that_leaves_out_what_was_read(waking, receiver):
    alice, bob = waking.agents("alice", "bob")
    hook = receiver.subscribe(bob, window_seconds=3600)
    sent = [alice.send(bob, f"Subject {n}", "the body") for n in range(48)]
    eventually(lambda: waking.status()["stages"]["wake"]["lag"] == 0)
    bob.ok("POST", "/messages/mark", {"ids": ids(sent[:10]), "as": "read"})
    assert receiver.wakes == []
    alice.send(bob, "High", priority="high")
    alice.send(bob, "Urgent", priority="urgent")
    eventually(lambda: health(bob)["delivered_at"])
    (wake,) = receiver.wakes
    digest = Webhook(hook["secret"]).verify(wake.body, wake.headers)
    subjects = [message["subject"] for message in digest["messages"]]
    assert (digest["agent"], digest["count"], len(subjects)) == (bob.name, 40, 20)
    assert subjects[:3] == ["Urgent", "High", "Subject 10"]
    assert b"the body" not in wake.body
    assert "secret" not in health(bob)


def test_only_new_waking_mail_that_passes_the_filters_fires(waking, receiver):
    alice, bob, carol = waking.agents("alice", "bob", "carol")
    receiver.subscribe(
        bob, window_seconds=3600, kinds=["task", "note"], min_priority="normal", **{"from": alice.name}
    )
    alice.send(bob, kind="task")
    bob.attach(stale_after_seconds=0)
    for sender, to, fields in (
        (alice, "*", {}),
        (carol, bob, {}),
        (alice, bob, {"priority": "low"}),
        (alice, bob, {"kind": "question"}),
    ):
        sender.send(to, **fields)
    alice.retract(alice.send(bob))
    wanted = alice.send(bob, priority="urgent")
    assert eventually(lambda: receiver.wakes)[0].ids == [wanted["id"]]


def test_failing_webhook_backs_off_shows_and_resumes_with_the_same_id(waking, receiver):
    alice, bob = waking.agents("alice", "bob")
    hook, receiver.status = receiver.subscribe(bob), 307
    first = alice.send(bob)
    eventually(lambda: health(bob)["state"] == "retrying")
    second = alice.send(bob)
    eventually(lambda: health(bob)["state"] == "failing")
    assert health(bob)["last_error"] == "HTTP 307, and redirects are not followed"
    status = waking.status()
    assert (ids(status["failing_webhooks"]), status["stages"]["wake"]["lag"]) == ([hook["id"]], 0)
    assert hook["id"] in status["stages"]["wake"]["detail"]
    assert [wake.path for wake in receiver.wakes] == ["/hook"] * 5

    receiver.status = 204
    assert refusal(alice.request("POST", f"/webhooks/{hook['id']}/resume")) == (404, "not_found")
    bob.ok("POST", f"/webhooks/{hook['id']}/resume")
    eventually(lambda: len(receiver.wakes) == 7)
    assert [wake.ids for wake in receiver.wakes] == [[first["id"]]] * 6 + [[second["id"]]]
    assert len({wake.headers["webhook-id"] for wake in receiver.wakes[:6]}) == 1
    assert (health(bob)["state"], waking.status()["failing_webhooks"]) == ("ok", [])
    bob.ok("DELETE", f"/webhooks/{hook['id']}")
    assert bob.ok("GET", "/webhooks")["total"] == 0


def test_operator_resumes_and_removes_anyones_webhook(waking, receiver):
    bob, cli = waking.agent(), Cli(url=waking.url, operator_token=waking.operator.token)
    hook = receiver.subscribe(bob)
    assert cli.json("webhook", "resume", hook["id"], "--operator")["agent"] == bob.name
    cli.ok("webhook", "remove", hook["id"], "--operator")
    assert bob.ok("GET", "/webhooks")["total"] == 0
    assert refusal(waking.operator.request("DELETE", f"/webhooks/{hook['id']}")) == (404, "not_found")


def test_urgent_mail_ends_a_back_off(waking, receiver):
    alice, bob = waking.agents("alice", "bob")
    hook, receiver.status = receiver.subscribe(bob), 500
    # After twenty failures, the next is followed by the longest back-off.
    waking.journal.client.hset(f"postroom:route:{hook['id']}", "failures", 20)
    alice.send(bob)
    eventually(lambda: health(bob)["failures"] == 21)
    receiver.status = 204
    urgent = alice.send(bob, priority="urgent")
    assert eventually(lambda: any(urgent["id"] in wake.ids for wake in receiver.wakes))


def test_slow_receiver_delays_no_other_and_its_wake_survives_a_kill(waking, receiver):
    alice, slow, fast = waking.agents("alice", "slow", "fast")
    with Receiver() as stuck:
        stuck.gate.clear()
        stuck.subscribe(slow)
        receiver.subscribe(fast)
        alice.send(slow)
        eventually(lambda: stuck.wakes)
        alice.send(fast)
        eventually(lambda: receiver.wakes)
        assert health(slow)["failures"] == 0
        for process in (waking.worker, waking.journal):
            process.kill()
            process.start()
        eventually(lambda: len(stuck.wakes) >= 2)
        assert len({wake.headers["webhook-id"] for wake in stuck.wakes}) == 1


def test_released_task_fires_a_webhook_that_is_younger_than_the_task(waking, receiver):
    lead, first, second = waking.agents("lead", "first", "second")
    task = lead.send("*", kind="task")
    first.move(task, "working")
    receiver.subscribe(second)
    first.move(task, "submitted")
    assert eventually(lambda: receiver.wakes)[0].ids == [task["id"]]


def test_blocked_task_wakes_when_it_is_ready_and_not_before(waking, receiver):
    lead, builder, tester = waking.agents("lead", "builder", "tester")
    receiver.subscribe(tester, window_seconds=0, kinds=["task"])
    build = lead.send(builder, kind="task")
    test = lead.send(tester, kind="task", depends_on=[build["id"]])
    builder.move(build, "working")
    eventually(lambda: waking.status()["stages"]["wake"]["lag"] == 0)
    assert (receiver.wakes, health(tester)["delivered_at"]) == ([], None)
    builder.move(build, "completed")
    (wake,) = eventually(lambda: receiver.wakes)
    assert test["id"].encode() in wake.body
