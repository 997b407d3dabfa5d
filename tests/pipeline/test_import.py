from tests.support.api import ids
from tests.support.imports import imported, mail, note
from tests.support.stack import eventually


def test_import_wakes_nobody_reaches_the_graph_and_becomes_searchable_by_itself(api, cli, neo, receiver):
    alice, bob = api.agents("alice", "bob")
    api.settle()
    receiver.subscribe(bob)
    question = note("Which harbour?", alice.name, bob.name, id=alice.name, kind="question", priority="urgent")
    replies = [note(f"Harbour {n}", alice.name, bob.name, in_reply_to=alice.name) for n in range(4)]
    imported(cli, *replies, question)
    history = mail(bob)
    assert bob.wait() == []
    live = alice.send(bob, "The harbour is open")
    api.settle()
    eventually(lambda: receiver.wakes)
    assert [wake.ids for wake in receiver.wakes] == [ids(bob.wait())] == [[live["id"]]]

    parent, reply = history["Which harbour?"], history["Harbour 0"]
    assert {("IN_REPLY_TO", parent["id"]), ("SENT_BY", alice.name)} <= set(neo.edges(reply))
    assert len(bob.context(parent)["replies"]) == 4
    eventually(lambda: bob.search("harbour")["complete"])
    assert len(bob.found("harbour")) == 6
    assert cli.json("backfill", "--limit", 2)["receipt"]["remaining"] == 0
