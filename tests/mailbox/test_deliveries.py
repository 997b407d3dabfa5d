from tests.support.api import ids, refusal


def test_sender_gets_every_receipt_and_a_recipient_only_its_own(api):
    alice, bob, carol = api.agents("alice", "bob", "carol")
    sent = alice.send([bob, carol])
    bob.mark(sent, "done")
    assert {r["agent"]: r["state"] for r in alice.get(sent)["receipts"]} == {
        bob.name: "done",
        carol.name: "unread",
    }
    assert [r["agent"] for r in carol.get(sent)["receipts"]] == [carol.name]
    assert refusal(alice.try_mark(sent, "read")) == (403, "not_recipient")


def test_mark_gives_a_result_for_each_id(api):
    alice, bob = api.agents("alice", "bob")
    note, task = alice.send(bob), alice.send(bob, kind="task")
    marked = bob.ok("POST", "/messages/mark", {"ids": [note["id"], task["id"], "nonsense"], "as": "done"})
    assert [result.get("code") for result in marked["results"]] == [None, "task_open", "not_found"]
    assert marked["count"] == 1


def test_cursor_is_stable_and_mark_through_covers_more_than_one_step(api):
    alice, bob = api.agents("alice", "bob")
    sent = [alice.send(bob, kind=("note", "question")[n % 2]) for n in range(520)]
    seen, cursor = [], None
    while True:
        page = bob.page(limit=200, cursor=cursor)
        seen += ids(page["messages"])
        alice.send(bob)
        bob.mark(sent[len(seen) % 520])
        if not (cursor := page["next_cursor"]):
            break
    assert (seen, page["total"]) == (ids(reversed(sent)), 522)
    assert bob.ok("POST", "/messages/mark", {"through_seq": sent[-1]["seq"], "as": "archived"}) == {
        "count": 520
    }
    assert (bob.page()["total"], bob.page(archived=True)["total"]) == (3, 520)


def test_filters_with_no_index_bound_their_work_and_say_so(rig):
    api = rig.serve(max_scan=5)
    alice, bob = api.agents("alice", "bob")
    task = alice.send(bob, kind="task")
    for _ in range(8):
        alice.send(bob, thread="long")
    outsider = api.agent()
    assert outsider.page(thread="long") == outsider.page(thread="unused")
    assert len(bob.ids(thread="long")) == 5
    cut = alice.page(box="outbox", kind="task")
    assert (cut["messages"], cut["total_exact"]) == ([], False)
    assert alice.ids(box="outbox", kind="task", cursor=cut["next_cursor"]) == [task["id"]]
    indexed = bob.page(kind="task", state="unread", freshness="new")
    assert (ids(indexed["messages"]), indexed["total"], indexed["total_exact"]) == ([task["id"]], 1, True)


def test_purged_text_is_in_no_file_of_the_journal_and_no_reply(rig):
    api = rig.serve(rig.journal("--rdbcompression", "no"))
    alice, bob = api.agents("alice", "bob")
    sent = alice.send(bob, "Key sk-SUBJECT", "sk-BODY", kind="task", idempotency_key="k")
    bob.move(sent, "working")
    bob.reply(sent, "Thanks, kept-TEXT")

    def files():
        return b"".join(path.read_bytes() for path in api.journal.folder.rglob("*") if path.is_file())

    alice.retract(sent)
    assert b"sk-BODY" in files()
    assert refusal(alice.request("DELETE", f"/messages/{sent['id']}", purge=True)) == (
        403,
        "operator_required",
    )
    assert api.operator.retract(sent, purge=True)["purged"]
    assert b"sk-" not in files()
    assert b"kept-TEXT" in files()
    api.journal.kill()
    api.journal.start()
    assert "sk-" not in str([agent.page(box="all", full=True) for agent in (alice, bob)])
    assert bob.get(sent)["task"]["state"] == "canceled"


def test_full_journal_refuses_sends_and_lets_work_be_finished(rig):
    api = rig.serve(rig.journal("--maxmemory", "8mb"))
    lead, worker = api.agents("lead", "worker")
    task = lead.send(worker, kind="task")
    refused = next(
        r for _ in range(100) if (r := lead.try_send(worker, body="x" * 200_000)).status_code != 201
    )
    assert refusal(refused) == (507, "journal_full")
    assert "POSTROOM_JOURNAL_MAX_MEMORY" in refused.json()["detail"]
    api.journal.client.config_set("maxmemory", "4mb")
    assert "POSTROOM_JOURNAL_MAX_MEMORY" in api.status()["warnings"][-1]
    worker.mark(worker.page()["messages"][0])
    worker.move(task, "working")
    assert refusal(worker.try_move(task, "completed", note="x" * 5000)) == (507, "journal_full")
    assert worker.move(task, "completed", note="Done.")["state"] == "completed"
    assert api.operator.ok("POST", f"/agents/{lead.name}/token")["token"]


def test_page_of_large_bodies_is_cut_short_and_goes_on(api):
    alice = api.agent()
    sent = [alice.send("@me", body="x" * 250_000) for _ in range(12)]
    first = alice.page(full=True)
    assert len(first["messages"]) == len(alice.wait()) == 9
    assert ids(first["messages"]) + alice.ids(full=True, cursor=first["next_cursor"]) == ids(sent[::-1])
