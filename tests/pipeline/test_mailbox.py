"""The mailbox's rules, where they reach the graph, the index or a timer."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Barrier

from tests.support.api import ids, refusal
from tests.support.stack import eventually


def test_broadcast_reaches_the_agents_of_that_moment(api):
    lead, one, two = api.agents("lead", "one", "two")
    human = api.agent("human", kind="human")
    sent = lead.send("AGENT:*", "Freeze", "The pelican branch is frozen.")
    late = api.agent("late")
    assert {one.name, two.name} <= set(sent["recipients"])
    assert not {lead.name, human.name, late.name} & set(sent["recipients"])
    one.mark(sent)
    assert (one.get(sent)["state"], two.get(sent)["state"]) == ("read", "unread")
    api.settle()
    assert two.found("pelican branch") == [sent["id"]]
    assert late.ids(box="all") == late.found("pelican branch") == []
    assert refusal(late.request("GET", f"/messages/{sent['id']}")) == (404, "not_found")


def test_replaced_session_is_told_so(api, neo):
    agent = api.agent()
    session = agent.headers["Postroom-Session"] = agent.attach()["session"]
    sent = agent.send("@me")
    agent.attach()
    assert refusal(agent.try_send("@me")) == (409, "session_replaced")
    api.settle()
    assert ("ORIGINATES_IN", session) in neo.edges(sent)


def test_message_retracted_while_its_embedding_is_in_flight_is_in_no_view(api, neo, stack):
    alice, bob = api.agents("alice", "bob")
    api.settle()
    journal, body = stack.journal(), "The narwhal key is hunter2.\n" * 1500
    sent = alice.send(bob, "Narwhal secret", body, kind="question", concepts=["narwhal-key"])
    reply = alice.reply(sent, "See above.")
    eventually(lambda: not journal.sismember("postroom:owed:index", sent["seq"]), every_seconds=0.005)
    assert refusal(bob.request("DELETE", f"/messages/{sent['id']}")) == (403, "not_sender")
    alice.retract(sent)
    api.settle()
    got = bob.get(sent)
    assert (got["subject"], got["body"], got["retracted"], got["freshness"]) == (
        "[retracted]",
        "",
        True,
        "history",
    )
    assert bob.found("narwhal key hunter2") == ids(bob.wait()) == [reply["id"]]
    assert "narwhal" not in f"{bob.page(full=True)}{neo.dump()}".lower()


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


def test_read_inbox_opens_and_closes_every_read_together(api):
    alice, bob, helper = api.agents("alice", "bob", "helper")
    received, written = alice.send(bob, "Quarterly numbers"), bob.send(alice, "Quarterly numbers")
    api.settle()

    def reads():
        return (
            helper.request("GET", f"/messages/{received['id']}").is_success,
            helper.request("GET", "/messages", mailbox=bob).is_success,
            helper.ids(box="all") == [received["id"]],
            helper.page(thread=received["thread"])["total"] == 1,
            helper.found("quarterly numbers") == [received["id"]],
            helper.request("GET", f"/messages/{received['id']}/context").is_success,
            helper.topic("quarterly numbers")["agents"] == [alice.name],
            helper.ok("GET", "/topics")["total"] == 1,
        )

    assert not any(reads())
    assert bob.grant("read_inbox", helper)["read_inbox"] == [helper.name]
    assert all(reads())
    assert helper.ids(mailbox=bob, box="all") == [received["id"]]
    assert refusal(helper.request("GET", f"/messages/{written['id']}")) == (404, "not_found")
    assert refusal(helper.try_mark(received, "read")) == (403, "not_recipient")
    assert api.operator.ok("POST", f"/agents/{bob.name}/token")["grants"]["read_inbox"] == [helper.name]
    bob.token = api.operator.ok("POST", f"/agents/{bob.name}/token")["token"]
    bob.revoke("read_inbox", helper)
    assert not any(reads())


def test_overseer_reads_all_changes_nothing_and_shows_in_the_roster(api):
    alice, bob = api.agents("alice", "bob")
    boss = api.agent("boss", kind="human", overseer=True)
    sent = alice.send(bob, "The okapi migration")
    api.settle()
    assert boss.standing(sent) == (None, None)
    assert (
        boss.ids(box="all")[0] == boss.ids(mailbox=bob)[0] == boss.found("okapi migration")[0] == sent["id"]
    )
    assert bob.get(sent)["state"] == "unread"
    assert next(one for one in bob.ok("GET", "/agents")["agents"] if one["name"] == boss.name)["overseer"]
