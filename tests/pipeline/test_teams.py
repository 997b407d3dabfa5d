"""Groups, copies, forwards and supersessions in the graph, the index and the wakes."""

from tests.support.api import ids
from tests.support.stack import eventually


def test_each_address_and_link_has_its_edge(api, neo):
    shop, lead, ann, ben, watcher = api.project("lead", "ann", "ben", "watcher")
    group = ann.add("reviewers", "@me")["address"]
    first, second = lead.send(ann), lead.send(ann)
    sent = lead.send([group, ben], cc=[watcher.name, "*"], forward=first["id"], supersedes=second["id"])
    api.settle()
    assert neo.edges(sent) == sorted(
        [
            *(("SENT_TO", address) for address in (group, ben.name)),
            *(("CC_TO", address) for address in (watcher.name, f"*@{shop}")),
            *(("DELIVERED_TO", agent.name) for agent in (ann, ben, watcher)),
            ("FORWARDS", first["id"]),
            ("SUPERSEDES", second["id"]),
            ("SENT_BY", lead.name),
            ("PART_OF_THREAD", sent["id"]),
        ]
    )


def test_hit_names_the_recipients_behind_its_addresses(api):
    _, lead, ann, ben = api.project("lead", "ann", "ben")
    ann.add("reviewers", "@me")
    sent = [lead.send("*"), lead.send("group:reviewers", cc=[ben.name])]
    api.settle()
    found = {hit["id"]: hit["recipients"] for hit in lead.search("subject")["hits"]}
    assert found == {one["id"]: [ann.name, ben.name] for one in sent}


def test_joining_and_leaving_change_what_the_views_show_and_write_nothing_to_them(api, neo, stack):
    lead, ann, ben = api.agents("lead", "ann", "ben")
    group = api.group(ann)
    first = lead.send(group, "We chose the walrus queue", tickets=["#71"])
    second = ann.reply(first, "The walrus is slow", reply_all=True, tickets=["#71"])
    api.settle()

    def seen():
        assert not stack.journal().exists("postroom:owed:index", "postroom:owed:graph")
        return sorted(ben.found("walrus")), ids(ben.topic("#71")["messages"])

    assert seen() == ([], [])
    ann.add(group, ben)
    assert seen() == (sorted(ids([first, second])), ids([second, first]))
    assert ids(ben.context(second)["ancestors"]) == [first["id"]]
    ann.remove(group, ben)
    assert seen() == ([], [])


def test_search_and_topics_name_senders_as_the_caller_does(api):
    lead = api.agent("lead")
    _, coder, namesake = api.project("coder", lead.name)
    far, near = (one.send(coder, "Pelican rollout", tickets=["#72"]) for one in (lead, namesake))
    api.settle()
    assert coder.found("pelican", sender=lead.name) == [near["id"]]
    assert coder.found("pelican", sender=f"{lead.name}@default") == [far["id"]]
    assert set(coder.topic("#72")["agents"]) == {namesake.name, f"{lead.name}@default"}


def test_forward_is_found_by_the_text_that_it_shows_until_that_is_retracted(api):
    ann, ben, cyd = api.agents("ann", "ben", "cyd")
    original = ann.send(ben, "Notes", "Nothing of note. " * 150 + "The password is quokka.")
    sent = ben.send(cyd, "Look", "From Ann.", forward=original["id"])
    other = ben.send(cyd, "Lunch", "A quokka may come.")
    api.settle()
    hits = {hit["id"]: hit for hit in cyd.search("password quokka")["hits"]}
    assert list(hits) == ids([sent, other])
    assert "quokka" in hits[sent["id"]]["snippet"]
    context = cyd.context(sent)
    assert not context["ancestors"] + context["related"]

    ann.retract(original)
    api.settle()
    hits = cyd.search("password quokka")["hits"]
    assert ids(hits)[0] == other["id"]
    assert not any("password" in hit["snippet"] for hit in hits)
    assert api.faults() == []


def test_file_is_found_by_its_name_in_its_message_and_in_a_forward(api):
    ann, ben, cyd = api.agents("ann", "ben", "cyd")
    sent = ann.send(ben, "See this", attachments=[ann.upload(b"...", "Flamegraph-checkout_v2.svg")["id"]])
    forwarded = ben.send(cyd, "And this", forward=sent["id"])
    for reader in (ben, cyd):
        ann.send(reader, "A graph of the checkout, as a picture")
    api.settle()
    for query in ("flamegraph-checkout_v2.svg", "flamegraph"):
        assert (ann.found(query)[0], cyd.found(query)[0]) == (sent["id"], forwarded["id"])
    assert "svg" not in cyd.search("flamegraph")["hits"][0]["snippet"]


def test_search_puts_the_newest_readable_successor_above_what_it_replaces(api):
    lead, everyone, early, gap = api.agents("lead", "everyone", "early", "gap")
    old = lead.send([everyone, early, gap], "Decision: store sessions in memcached")
    middle = lead.send([everyone, early], "Changed our minds", supersedes=old["id"])
    side = lead.send(everyone, "An aside", supersedes=old["id"])
    new = lead.send([everyone, gap], "Final word", supersedes=middle["id"])
    api.settle()
    hits = everyone.search("sessions in memcached")["hits"]
    assert ids(hits[:2]) == ids([new, old])
    assert sorted(ids(hits[2:])) == sorted(ids([middle, side]))
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)
    assert everyone.found("sessions in memcached", limit=1) == [new["id"]]
    assert early.found("sessions in memcached") == ids([middle, old])
    assert gap.found("sessions in memcached") == ids([old, new])


def test_webhook_fires_for_a_member_and_not_for_a_copy(api, receiver):
    lead = api.agent("lead")
    _, ann = api.project("ann")
    group = ann.add("reviewers", "@me")["address"]
    receiver.subscribe(ann)
    lead.send(lead, cc=[ann.name], kind="task")
    sent = lead.send(group)
    (message,) = eventually(lambda: receiver.wakes)[0].json["messages"]
    assert (message["id"], message["from"]) == (sent["id"], f"{lead.name}@default")
