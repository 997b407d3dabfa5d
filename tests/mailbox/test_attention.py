"""Important mail, and the filters that find it."""

import pytest

from tests.support.api import ids, refusal


def important(agent):
    attached = agent.attach(session_key="same")
    assert attached["counts"]["important"] == len(attached["important"])
    return ids(attached["important"])


def test_important_mail_is_urgent_or_high_or_answers_the_callers_own_work(api):
    lead, worker, other = api.agents("lead", "worker", "other")
    urgent, high = worker.send(lead, priority="urgent"), worker.send(lead, priority="high")
    worker.send(lead, priority="low")
    worker.reply(lead.send(worker))
    task = lead.send(worker, kind="task")
    worker.move(task, "working")
    answer = worker.reply(lead.send(worker, kind="question"), to=[lead, other], wake=False)
    assert (important(lead), important(other)) == (ids([urgent, answer, high]), [])
    assert (lead.get(answer)["important"], "important" in other.get(answer)) == (True, False)
    assert "important" not in worker.get(urgent)

    lead.mark(high)
    lead.mark(answer, "archived")
    assert important(lead) == [urgent["id"]]
    lead.mark(answer, "unarchived")
    lead.mark(urgent, "archived")
    worker.retract(urgent)
    lead.mark(urgent, "unarchived")
    assert important(lead) == [answer["id"]]
    worker.retract(answer)
    assert (important(lead), "important" in lead.get(answer)) == ([], False)


def test_end_of_a_task_is_important_to_its_assignee_and_not_to_one_who_never_claimed_it(api):
    lead, worker = api.agents("lead", "worker")
    lead.move(lead.send(worker, kind="task"), "canceled")
    assert important(worker) == []
    worker.move(task := lead.send(worker, "Port the parser", kind="task"), "working")
    lead.move(task, "canceled")
    assert len(important(worker)) == 1
    assert f'"Task canceled: Port the parser", about your task #{task["seq"]}' in worker.attach()["notice"]


def test_next_session_is_told_of_a_failed_task_and_of_urgent_mail_that_is_old(api):
    lead, worker = api.agents("lead", "worker")
    lead.attach()
    task = lead.send(worker, "Port the parser", kind="task")
    worker.move(task, "working")
    worker.move(task, "failed")
    stop = worker.send(lead, "Do not run the migration", priority="urgent")
    stale = worker.send(lead, "Ship it?", kind="question", priority="high")
    lead.page(kind="task")

    attached = lead.attach()
    notice = attached["notice"]
    _, heading, first, second, third, warning, *rest = notice.splitlines()
    assert heading.startswith("Important (3)")
    assert first.startswith(f"- {stop['id']} (#{stop['seq']}), ") and "s old, urgent note" in first
    assert second.startswith(f"- STALE {stale['id']}") and "Do not act on one" in warning
    assert third.endswith(f'"Task failed: Port the parser", about your task #{task["seq"]}')
    # Only the claim's notice is left to call old.
    assert rest[-1].startswith("Old unread mail: 1. It needs no action")
    assert (notice.count(stale["id"]), "another terminal" in notice) == (1, False)
    assert (attached["new"], ids(attached["stale"]), attached["counts"]["history"]) == ([], [stale["id"]], 3)


def test_fullest_notice_fits_a_hook_and_never_dismisses_important_mail(api):
    me, peer = (api.agent(role * 55) for role in "ab")
    subject = '"' * 300

    def send(count, **fields):
        return [peer.send(me, subject, **fields) for _ in range(count)]

    urgent = send(1, priority="urgent", kind="task")
    send(21, priority="high")
    send(10, kind="task")
    me.attach(stale_after_seconds=0, session_key="same")
    me.ok("POST", "/messages/mark", {"ids": ids(send(6, kind="question")), "as": "read"})
    send(10)
    for _ in range(4):
        me.send(peer, subject, kind="task")
    attached = me.attach(session_key="same")
    assert (attached["counts"]["important"], len(attached["important"])) == (22, 20)
    assert attached["important"][0]["id"] == urgent[0]["id"]
    assert len(attached["notice"]) < 10_000
    assert "needs no action" not in attached["notice"]


def test_wait_filters_by_priority_and_importance_however_much_it_passes_over(rig):
    api = rig.serve(rig.journal(), max_scan=2)
    alice, bob = api.agents("alice", "bob")
    low = [alice.send(bob, priority="low") for _ in range(5)]
    quiet = alice.send(bob, priority="high", wake=False)
    answer = alice.reply(bob.send(alice, kind="question"))
    high, urgent = alice.send(bob, priority="high"), alice.send(bob, priority="urgent")

    def everything(**filters):
        found, after = [], 0
        while (waited := bob.ok("GET", "/wait", timeout=0, after=after, **filters))["messages"]:
            found, after = found + waited["messages"], waited["next_after"]
        return ids(found)

    assert everything(min_priority="low") == ids([*low, answer, high, urgent])
    assert everything(min_priority="normal") == ids([answer, high, urgent])
    assert everything(important=True) == ids([quiet, answer, high, urgent])
    assert everything(min_priority="HIGH") == ids([high, urgent])
    assert everything(min_priority="urgent", important=True) == [urgent["id"]]


def test_lists_filter_by_priority_task_state_and_time(api):
    alice, bob = api.agents("alice", "bob")
    record = {"from": alice.name, "to": [bob.name], "subject": "Old", "sent_at": "2020-01-01T00:00:00Z"}
    note = alice.send(bob)
    waiting, taken = alice.send(bob, kind="task", priority="high"), alice.send(bob, kind="task")
    bob.move(taken, "working")
    api.operator.ok("POST", "/import", {"records": [record]})
    imported = bob.page()["messages"][0]

    for caller, filters, wanted in (
        (bob, {"priority": "high"}, [waiting]),
        (bob, {"priority": "normal"}, [imported, taken, note]),
        (bob, {"task_state": "submitted"}, [waiting]),
        (alice, {"task_state": "working", "box": "outbox"}, [taken]),
        (bob, {"task_state": "working", "kind": "note"}, []),
        (bob, {"since": note["sent_at"]}, [taken, waiting, note]),
        (bob, {"since": "2020-01-01", "until": "2020-01-01"}, [imported]),
        (bob, {"until": taken["sent_at"], "priority": "normal"}, [imported, taken, note]),
        (bob, {"since": "2999-01-01"}, []),
    ):
        page = caller.page(limit=2, **filters)
        assert (ids(page["messages"]), page["total"]) == (ids(wanted[:2]), len(wanted)), filters


def test_get_gives_a_range_of_the_body_in_characters(api):
    alice = api.agent()
    path = f"/messages/{alice.send('@me', body='aé😀bc')['id']}"
    for asked, body in (
        ({}, "aé😀bc"),
        ({"body_offset": 1, "body_limit": 2}, "é😀"),
        ({"body_offset": 9}, ""),
    ):
        got = alice.ok("GET", path, **asked)
        assert (got["body"], got["body_chars"]) == (body, 5)
    assert refusal(alice.request("GET", path, body_offset=-1)) == (422, "invalid_request")


def test_seq_is_accepted_wherever_an_id_is_and_answers_give_the_id(quick):
    alice, bob = quick.agents("alice", "bob")
    task, note = alice.send(bob, kind="task"), alice.send(bob)
    assert bob.ok("GET", f"/messages/%20%23{task['seq']}")["id"] == task["id"]
    assert bob.move({"id": task["seq"]}, "working")["assignee"] == bob.name
    reply = bob.send(subject=None, in_reply_to=task["seq"])
    assert alice.get(reply)["in_reply_to"] == task["id"]
    assert ids(alice.wait(in_reply_to=f"#{task['seq']}")) == [reply["id"]]
    marked = bob.ok("POST", "/messages/mark", {"ids": [note["seq"], note["id"]], "as": "read"})
    assert (marked["count"], ids(marked["results"])) == (1, [note["id"]])
    assert alice.retract({"id": note["seq"]})["id"] == note["id"]
    assert quick.operator.retract({"id": note["seq"]}, purge=True)["id"] == note["id"]
    assert refusal(quick.operator.request("DELETE", "/messages/1", purge=True)) == (404, "not_found")


@pytest.mark.parametrize("which", ["unreadable", "no message", "missing"])
def test_seq_that_is_not_the_callers_to_read_is_like_an_unknown_id(api, which):
    alice, eve = api.agents("alice", "eve")
    seq = {"unreadable": alice.send("@me")["seq"], "no message": 1, "missing": 10**12}[which]
    unknown = eve.request("GET", "/messages/nothing").json()
    assert unknown["status"] == 404
    assert eve.request("GET", f"/messages/{seq}").json() == unknown
    assert eve.try_mark({"id": seq}, "read").json() == eve.try_send(in_reply_to=seq).json() == unknown


def test_send_counts_the_threads_mail_that_its_sender_has_not_read(api):
    alice, bob, carol = api.agents("alice", "bob", "carol")
    root = alice.send([bob, carol])
    assert root["unread_in_thread"] == 0
    second, crossing = alice.reply(root), carol.reply(root, to=bob)
    carol.reply(root, to=alice)
    alice.send(bob, thread="another")
    assert bob.reply(second)["unread_in_thread"] == 2
    bob.mark(crossing)
    assert bob.reply(root, to="@me")["unread_in_thread"] == 0
