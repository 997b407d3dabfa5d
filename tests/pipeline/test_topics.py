"""One file, ticket, commit or identifier is one topic, however it is written."""

import pytest
import redis

from tests.support.api import ids
from tests.support.tools import call_once

HASH = "9f3c2ab" + "0e" * 16 + "1"
LINK = "https://forge.test/acme/shop"


def listed(agent):
    return {topic["name"]: topic["count"] for topic in agent.ok("GET", "/topics")["topics"]}


def on(agent, name):
    found = agent.topic(name)
    assert found["found_by"] == "topic", name
    return ids(found["messages"][::-1])


@pytest.mark.parametrize(
    ("forms", "apart"),
    [
        (
            (
                "src/shop/cart.py",
                "cart.py",
                "a/src/shop/cart.py",
                "/srv/app/src/shop/cart.py",
                "C:\\work\\src\\shop\\cart.py:12",
                f"{LINK}/blob/main/src/shop/cart.py#L3",
            ),
            "tests/cart.py",
        ),
        (("acme/shop#412", "#412", f"{LINK}/pull/412"), "other/repo#412"),
        ((HASH, HASH[:7], f"{LINK}/commit/{HASH[:12]}"), "9f3c2ac"),
        (("parse_args", "parse_args()", "`parse_args`", "cli.parse_args"), "parse_flags"),
    ],
    ids=["file", "ticket", "commit", "identifier"],
)
def test_any_spelling_finds_all_in_text_and_in_tags(api, forms, apart):
    alice = api.agent()
    mail = [alice.send("@me", "Ok", f"See {form}, please.") for form in forms]
    mail += [
        alice.send("@me", "Ok", f"昨日{forms[0]}を直した"),
        alice.send("@me", "Ok", concepts=[forms[-1]]),
    ]
    other = alice.send("@me", "Ok", apart)
    api.settle()
    for form in forms:
        assert on(alice, form) == ids(mail), form
    assert on(alice, apart) == [other["id"]]
    assert listed(alice) == {forms[0]: len(mail), apart: 1}
    first = alice.topic(forms[1], limit=3)
    rest = alice.topic(forms[1], cursor=first["next_cursor"])
    assert ids(first["messages"] + rest["messages"]) == ids(mail[::-1])


def test_one_number_in_two_projects_is_two_topics(api):
    (shop, lead), (blog, writer), boss = (
        api.project("lead"),
        api.project("writer"),
        api.agent("boss", kind="human"),
    )
    in_shop = [lead.send(boss, "Ok", "#88"), boss.send(lead, "Ok", tickets=["88"])]
    in_blog = [writer.send(boss, "Ok", "#88"), writer.send([boss, lead], "Ok", "#88")]
    api.settle()
    assert listed(boss) == {f"#88@{shop}": 2, f"#88@{blog}": 2}
    assert (on(boss, f"#88@{shop}"), on(boss, f"#88@{blog}")) == (ids(in_shop), ids(in_blog))
    assert set(boss.topic("#88")["topics"]) == set(listed(boss))
    assert ids(boss.context(in_shop[0])["related"]) == [in_shop[1]["id"]]
    assert (on(lead, "#88"), lead.topic("#88")["others"]) == (ids(in_shop), [f"#88@{blog}"])
    assert listed(writer) == {"#88": 2}


def test_unreadable_mail_moves_no_topic(api):
    def seen():
        answers = [alice.topic(name) for name in ("cart.py", "#412", HASH[:7])]
        why = [(one["id"], one["why"]) for one in alice.context(mail[0])["related"]]
        return listed(alice), why, [one | {"messages": ids(one["messages"])} for one in answers]

    _, alice, eve = api.project("alice", "eve")
    mail = [alice.send("@me", "Ok", body) for body in (f"cart.py #412 {HASH[:7]}", "src/cart.py acme/a#412")]
    api.settle()
    before = seen()
    for _ in range(2):
        eve.send("@me", "Ok", f"lib/cart.py other/b#412 {HASH}")
    api.settle()
    assert seen() == before
    eve.grant("read_inbox", alice)
    assert all(now != then for now, then in zip(seen(), before, strict=True))


def test_common_words_and_notices_are_no_topics(api):
    lead, coder = api.agents("lead", "coder")
    coder.send(lead, "Build passed on main", "Build passed.")
    coder.send(lead, "Tests für die Rechnung", concepts=["build"])
    task = lead.send(coder, "Please fix #5", kind="task")
    coder.move(task, "working")
    coder.move(task, "completed", note="It was src/a.py.")
    api.settle()
    assert listed(lead) == {"src/a.py": 1, "#5": 1, "rechnung": 1, "build": 1}


def test_word_has_the_mail_that_search_finds_unless_it_is_a_tag(api, cli):
    alice, eve = api.agents("alice", "eve")
    texts = [
        ("Ok", "We will drop Celery next month."),
        ("Celery", "x"),
        ("Ok", "Celery workers leak memory."),
    ]
    mail = [alice.send("@me", *text) for text in texts]
    tagged = alice.send("@me", "Ok", concepts=["memory"])
    eve.send("@me", "Ok", "Celery", concepts=["celery"])
    api.settle()
    first = alice.topic("Celery", limit=2)
    assert [first[field] for field in ("found_by", "total", "total_exact")] == ["both", 3, True]
    rest = alice.topic("Celery", cursor=first["next_cursor"])
    assert ids(first["messages"] + rest["messages"]) == ids(mail[::-1])
    assert "in the rest" in call_once(alice, "get_context", topic="Celery")["note"]
    assert "in the rest" in cli.ok("topics", "Celery", POSTROOM_TOKEN=alice.token)
    assert on(alice, "memory") == [tagged["id"]]


def test_topic_that_was_never_extracted_is_searched_for(api, cli, stack):
    alice, eve = api.agents("alice", "eve")
    decision = alice.send("@me", "Dropping Celery from the importer")
    asides = [
        alice.send("@me", "Ok", f"Perhaps {word} is slow.") for word in ("kombu", "kombu", "the broker")
    ]
    eve.send("@me", "Ok", "So kombu is slow.")
    api.settle()
    assert on(alice, "Celery") == [decision["id"]]
    first = alice.topic("kombu", limit=1)
    assert [first[field] for field in ("found_by", "total", "agents", "complete")] == [
        "search",
        2,
        [alice.name],
        True,
    ]
    rest = alice.topic("kombu", cursor=first["next_cursor"])
    assert ids(rest["messages"] + first["messages"]) == ids(asides[:2])
    assert alice.topic("zeppelin")["total"] == alice.topic(" ")["total"] == 0
    assert "Search found its words" in call_once(alice, "get_context", topic="kombu")["note"]
    assert "Search found its words" in cli.ok("topics", "kombu", POSTROOM_TOKEN=alice.token)
    with stack.paused("worker-index"), redis.Redis.from_url(stack.info["broker_url"]) as broker:
        broker.delete("postroom:alive:search")
        assert [alice.topic(name)["complete"] for name in ("kombu", "Celery")] == [False, True]
        assert not alice.topic("Celery")["total_exact"]
    api.settle()
