import uuid

from tests.support.api import ids, refusal
from tests.support.stack import eventually


def test_extracted_topics_are_marked_apart_from_the_senders_own(api, neo):
    alice = api.agent()
    sent = alice.send("@me", "Ok", "ABC-9 and #77 break src/auth/login.py", tickets=["abc-9"])
    api.settle()
    assert neo.edges(sent, extracted=True) == [
        ("REFERENCES_TICKET", "#77"),
        ("TAGGED_CONCEPT", "src/auth/login.py"),
    ]
    assert ("REFERENCES_TICKET", "ABC-9") in neo.edges(sent)


def test_context_never_passes_through_unreadable_mail(api):
    alice, bob, carol = api.agents("alice", "bob", "carol")
    root = alice.send([bob, carol])
    hidden = bob.reply(root)
    leaf = alice.reply(hidden, to=[bob, carol])
    api.settle()
    assert ids(bob.context(leaf)["ancestors"]) == ids([root, hidden])
    assert ids(bob.context({"id": root["seq"]})["replies"]) == ids([hidden, leaf])
    assert carol.context(leaf)["ancestors"] == carol.context(root)["replies"] == []
    assert refusal(carol.request("GET", f"/messages/{hidden['id']}/context")) == (404, "not_found")


def test_common_concept_does_not_swamp_related_mail(api):
    alice, bob, eve = api.agents("alice", "bob", "eve")
    on_ticket = alice.send(bob, "Ok", "Caused by #9001.")
    eve.send("@me", "Ok", "Also #9001.")
    for _ in range(40):
        alice.send(bob, "Ok", concepts=["status"])
    sent = alice.send(bob, "Ok", concepts=["status"], tickets=["#9001"])
    api.settle()
    related = bob.context(sent)["related"]
    assert (related[0]["id"], related[0]["why"]) == (on_ticket["id"], [{"kind": "ticket", "name": "#9001"}])
    assert [one["why"] for one in related[1:]] == [[{"kind": "concept", "name": "status"}]] * 3


def test_topic_says_who_discussed_a_file_in_readable_mail(api, cli):
    alice, bob, eve = api.agents("alice", "bob", "eve")
    path = f"src/{uuid.uuid4().hex}/Main.py"
    mail = [sender.send(bob, "Ok", f"See {path} for #12.") for sender in (alice, alice, bob)]
    eve.send("@me", "Ok", path)
    api.settle()
    first = bob.topic(path, limit=2)
    assert (first["agents"], first["total"]) == ([alice.name, bob.name], 3)
    assert ids(first["messages"] + bob.topic(path, cursor=first["next_cursor"])["messages"]) == ids(
        mail[::-1]
    )
    assert alice.topic("#12")["total"] == 2
    assert eve.ok("GET", "/topics")["topics"] == [{"name": path.lower(), "kind": "concept", "count": 1}]
    assert f"Discussed by {alice.name}, {bob.name}." in cli.ok("topics", "#12", POSTROOM_TOKEN=bob.token)
    assert mail[1]["id"] in cli.ok("context", mail[0]["id"], POSTROOM_TOKEN=bob.token)


def test_topics_say_that_the_graph_has_yet_to_hear_of_a_retraction(api, stack):
    alice = api.agent()
    sent = alice.send("@me", "Ok", "`hunter2`")
    api.settle()
    with stack.serving_only("graph"):
        with stack.paused("relay"):
            alice.retract(sent)
            assert not alice.ok("GET", "/topics")["complete"]
        topics = eventually(lambda: (found := alice.ok("GET", "/topics"))["complete"] and found)
    assert topics["topics"] == []
    api.settle()


def test_graph_that_came_back_old_is_incomplete_before_any_worker_has_noticed(api, neo, stack):
    alice = api.agent()
    paths = (f"/messages/{alice.send('@me')['id']}/context", "/topics", "/topics/x")
    api.settle()
    with stack.paused("worker-*"):
        ((reached,),) = neo.run("MATCH (s:Postroom) RETURN s.reached")
        neo.run("MATCH (s:Postroom) SET s.reached = '0:'")
        old = [alice.ok("GET", path)["complete"] for path in paths]
        neo.run("MATCH (s:Postroom) SET s.reached = $reached", reached=reached)
        assert (old, [alice.ok("GET", path)["complete"] for path in paths]) == ([False] * 3, [True] * 3)
    api.settle()
