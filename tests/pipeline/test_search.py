from tests.support.api import refusal


def test_path_ticket_and_paraphrase_each_find_their_message(api):
    alice, bob = api.agents("alice", "bob")
    path = alice.send(bob, "Review", "Please look at src/auth/login.py today.")
    ticket = alice.send(bob, "Bug", "This closes #4711.")
    meaning = alice.send(bob, "Outage", "The database ran out of disk space overnight.")
    for body in ("Please look at src/auth/logout.py today.", "This closes #4712.", "Lunch is at noon."):
        alice.send(bob, "Review", body)
    api.settle()
    assert bob.found("src/auth/login.py")[0] == path["id"]
    assert bob.found("#4711")[0] == ticket["id"]
    assert bob.found("storage volume filled up")[0] == meaning["id"]


def test_fact_on_the_last_line_of_a_long_body_is_the_snippet(api):
    alice, bob = api.agents("alice", "bob")
    fact = "The staging password rotates on Thursdays."
    filler = "".join(f"step {n}: compiled module number {n} with no warnings\n" for n in range(2000))
    sent = alice.send(bob, "Build log", filler[:100_000] + "\n" + fact)
    alice.send(bob, "Other", "Nothing to see.")
    api.settle()
    hits = bob.search("when does the staging password rotate")["hits"]
    assert [(hit["id"], hit["snippet"]) for hit in hits][0] == (sent["id"], fact)  # noqa: RUF015
    assert len(hits) == 2


def test_private_message_is_no_hit_and_moves_no_score_for_a_third_agent(api):
    alice, bob, eve = api.agents("alice", "bob", "eve")
    secret = "The acquisition of Walrus closes in March."
    for body in ("The office closes in March.", "Walrus is our mascot.", "An acquisition checklist."):
        eve.send("@me", "Mine", body)
    api.settle()
    before = [(hit["id"], hit["score"]) for hit in eve.search(secret)["hits"]]
    sent = alice.send(bob, "Private", secret)
    api.settle()
    assert bob.found(secret) == [sent["id"]]
    assert [(hit["id"], hit["score"]) for hit in eve.search(secret)["hits"]] == before


def test_filters_narrow_a_search(api):
    alice, bob, carol = api.agents("alice", "bob", "carol")
    first = alice.send(bob, "Deploy", thread="one")
    second = carol.send(bob, "Deploy", thread="two")
    api.settle()
    assert bob.found("deploy", sender=alice) == bob.found("deploy", thread="one") == [first["id"]]
    assert bob.found("deploy", since=second["sent_at"]) == [second["id"]]
    assert bob.found("deploy", until="2001-01-01") == []
    assert refusal(bob.request("POST", "/search", {"query": "x" * 2001})) == (422, "limit_exceeded")


def test_kind_and_group_narrow_a_search_in_the_api_and_the_cli(api, cli):
    alice, bob = api.agents("alice", "bob")
    group = api.group(bob)
    note, task = alice.send(group, "Deploy"), alice.send(bob, "Deploy", kind="task")
    api.settle()
    assert bob.found("deploy", kind="Task") == [task["id"]]
    assert bob.found("deploy", group=group) == bob.found("deploy", group=group[6:].upper()) == [note["id"]]
    assert api.agent("eve").found("deploy", group=group) == []
    assert refusal(bob.request("POST", "/search", {"query": "x", "group": "nobody"})) == (
        422,
        "unknown_group",
    )
    printed = cli.ok("search", "deploy", "--group", group, "--kind", "note", POSTROOM_TOKEN=bob.token)
    assert note["id"] in printed and task["id"] not in printed


def test_answer_says_when_no_hit_has_the_querys_words(api):
    alice, bob, eve = api.agents("alice", "bob", "eve")
    old = alice.send(bob, "Review", "src/shop/cart.py rounds down, see SHOP-411.")
    alice.send(eve, "Private", "SHOP-999")
    api.settle()
    for absent in "SHOP-999", "src/shop/tax.py":
        found = bob.search(absent)
        assert ([hit["words"] for hit in found["hits"]], found["words_found"]) == (["none"], False)
        assert found["missing_words"] == [absent] and "No hit has the query's words" in found["note"]
    assert "only very common words" in bob.search("down")["note"]
    found = bob.search("rounding in SHOP-999")
    assert (found["hits"][0]["words"], found["note"]) == ("some", "No hit has: SHOP-999.")

    # A successor that the search itself did not find speaks for its own text.
    new = alice.send(bob, "Decision", "We are rounding half up.", supersedes=old["id"], kind="question")
    api.settle()
    found = bob.search("rounding SHOP-411", kind="note")
    assert [(hit["id"], hit["words"]) for hit in found["hits"]] == [(new["id"], "some"), (old["id"], "all")]
    assert (found["missing_words"], found["note"]) == ([], None)


def test_search_says_when_the_callers_own_mail_is_not_indexed(api, stack):
    alice, bob, eve = api.agents("alice", "bob", "eve")
    with stack.paused("relay"):
        alice.send(bob)
        assert (bob.search("x")["complete"], eve.search("x")["complete"]) == (False, True)
    api.settle()
    assert bob.search("x")["complete"]
