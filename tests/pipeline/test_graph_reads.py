import uuid

from tests.support.api import ids, refusal
from tests.support.stack import eventually
from tests.support.tools import call_once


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
    sent = alice.send("@me", concepts=["x"])
    paths = (f"/messages/{sent['id']}/context", "/topics", "/topics/x")
    api.settle()
    with stack.paused("worker-*"):
        ((reached,),) = neo.run("MATCH (s:Postroom) RETURN s.reached")
        neo.run("MATCH (s:Postroom) SET s.reached = '0:'")
        old = [alice.ok("GET", path)["complete"] for path in paths]
        told = call_once(alice, "get_context", id=sent["id"]), call_once(alice, "get_context", topic="x")
        neo.run("MATCH (s:Postroom) SET s.reached = $reached", reached=reached)
        assert (old, [alice.ok("GET", path)["complete"] for path in paths]) == ([False] * 3, [True] * 3)
    assert all("Ask again shortly" in result["note"] for result in told)
    assert "note" not in call_once(alice, "get_context", id=sent["id"])
    api.settle()


def test_related_mail_is_varied_among_many_alike_notices(api):
    alice, bob, ci = api.agents("alice", "bob", "ci")
    subjects = ("Why totals drift", "Review comments", "Split this module?", "Coupon stacking")
    real = [alice.send(bob, subject, "It is in src/shop/cart.py.") for subject in subjects]
    for n in range(30):
        ci.send(bob, f"Build {n} {'passed' if n % 3 else 'failed'} on main", "Changed: src/shop/cart.py")
    alice.send(bob, "The build passed on main", "Nothing else.")
    note = alice.send(bob, "Build passed on main, with new rounding", "See cart.py.")
    api.settle()
    related = bob.context(note)["related"]
    assert ids(related[:4]) == ids(real[::-1])
    assert [one["from"] for one in related[4:]] == [ci.name] * 3


def test_reply_has_the_topics_of_its_threads_readable_mail(api):
    alice, bob, eve = api.agents("alice", "bob", "eve")
    on_file, on_ticket, on_secret, _ = (
        alice.send(bob, "Ok", body) for body in ("cart.py", "#412", "hidden_name", "gone_name")
    )
    root = alice.send([bob, eve], "Ok", "src/shop/cart.py is wrong.")
    alice.reply(root, "That is #412.", to=[bob])
    eve.reply(root, "It is hidden_name.")
    alice.retract(alice.reply(root, "It is gone_name.", to=[bob]))
    middle = bob.reply(root, "I agree.")
    alice.reply(middle, "Thanks.")
    api.settle()
    context = bob.context(middle)
    assert [topic["name"] for topic in context["topics"]] == ["#412", "src/shop/cart.py"]
    why = {one["id"]: one["why"][0]["name"] for one in context["related"] if one["thread"] != root["thread"]}
    assert why == {on_ticket["id"]: "#412", on_file["id"]: "src/shop/cart.py"}
    assert on_secret["id"] in ids(alice.context(middle)["related"])


def test_context_gives_the_present_decision_to_those_who_may_read_it(api, cli):
    lead, ann, ben = api.agents("lead", "ann", "ben")
    first = lead.send([ann, ben], "Use SQLite", tickets=["#61"])
    second = lead.send([ann, ben], "Use MySQL", supersedes=first["id"])
    third = lead.send(ann, "Use PostgreSQL", supersedes=second["id"])
    reply, related = ann.reply(first, "Fine."), lead.send(ann, "Ok", "#61")
    api.settle()

    def current(agent, message):
        return [(one["id"], one["replaces"]) for one in agent.context(message)["current"]]

    for message in (first, reply, related):
        assert current(ann, message) == [(third["id"], [first["id"]])]
    assert current(ben, first) == [(second["id"], [first["id"]])]
    assert current(ann, third) == []
    told = call_once(ann, "get_context", id=reply["id"])
    assert ids(told["current"]) == [third["id"]] and "superseded" in told["note"]
    assert f"replaces {first['id']}" in cli.ok("context", reply["id"], POSTROOM_TOKEN=ann.token)
