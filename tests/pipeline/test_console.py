"""The console's pages that need the workers, in a browser. tests/console has the rest."""

import re

import httpx2
import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.console import MARKUP, Tab
from tests.support.stack import eventually


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab(api, browser):
    with Tab(browser) as opened:
        opened.as_operator(api)
        yield opened


def test_operator_sees_mail_arrive_steps_in_searches_and_follows_the_graph(api, cli, tab):
    alice, bob = api.agents("alice", "bob")
    tab.goto(cli.json("console")["url"])
    tab.evaluate("window.notReloaded = true")
    related = alice.send(bob, "Earlier on the tapir", "See #8642.")
    sent = alice.send(bob, "Tapir release", "**Blocked** on #8642:\n```\nmake tapir\n```", kind="question")
    tab.shows("#latest", "Tapir release")
    assert tab.evaluate("window.notReloaded")
    tab.follow("Tapir release", "#latest")
    expect(tab.locator(".body strong, .body pre")).to_have_text(["Blocked", "make tapir"])
    assert bob.get(sent)["state"] == "unread"

    tab.field("Message").fill("Ship it.\nToday.")
    tab.press("Send")
    (reply,) = alice.wait(in_reply_to=sent["id"])
    assert (reply["from"], reply["to"], reply["body"]) == (
        "operator",
        [alice.name, bob.name],
        "Ship it.\nToday.",
    )

    api.settle()
    tab.follow("Search", "header")
    tab.shows("#topics", "Most discussed")
    tab.get_by_role("searchbox").fill("blocked tapir")
    tab.field("Kind").select_option("question")
    tab.press("Search")
    expect(tab.locator(".snippet mark").first).to_have_text("Blocked")
    expect(tab.get_by_text("Earlier on the tapir")).to_have_count(0)
    assert tab.serious_faults() == []
    tab.follow("Tapir release")
    tab.follow("Context")
    tab.locator("svg a", has_text="Earlier on the tapir").click()
    expect(tab.page).to_have_url(re.compile(related["id"]))


def test_picture_keeps_a_paths_end_and_case_and_counts_the_ancestors_that_it_leaves_out(api, tab):
    _, alice, bob = api.project("alice", "bob")
    path = "services/checkout/internal/payments/gateway/RetryPolicy.py"
    alice.send(bob, "Elsewhere", f"I changed {path} today.")
    sent = alice.send(bob, "A long talk", f"It is in {path}.")
    for number in range(8):
        sent = alice.reply(sent, f"Step {number}")
    api.settle()
    tab.open(f"/mail/{sent['id']}/context")
    expect(tab.locator(".topic text", has_text=re.compile(r"^….*/RetryPolicy\.py"))).to_be_visible()
    tab.shows(".picture .more", "5 earlier")
    tab.shows("#related", f"Shares {path}")
    assert tab.serious_faults() == []
    tab.follow("RetryPolicy.py", "#topics")
    tab.shows("h1", path)
    assert tab.serious_faults() == []


def test_markup_in_mail_stays_text_in_what_the_views_find(api, tab):
    eve, bob = api.agents("eve", "bob")
    body = f"{MARKUP}\n\n[link](javascript:alert(1))"
    sent = [eve.send(bob, MARKUP, body, concepts=[MARKUP]) for _ in range(2)][-1]
    api.settle()
    tab.as_agent(bob)
    topic = httpx2.URL("/topic", params={"name": MARKUP})
    for path in ("/search", "/topics", "/search?q=pwned", str(topic), f"/mail/{sent['id']}/context"):
        tab.open(path).shows_markup_as_text()
    tab.open("/topic?name=javascript").shows("main", "Search found its words")


def test_paused_server_is_named_with_its_remedy_delays_no_search_box_and_the_page_recovers(api, stack, tab):
    api.settle()
    tab.open("/pipeline").shows("#flower", "Sign in as operator")
    tab.get_by_text("Show the password").click()
    expect(tab.get_by_text(stack.info["flower_password"])).to_be_visible()
    with stack.paused("neo4j"):
        # The graph would be waited for for 25 s.
        assert "Ask in your own words" in tab.request.get(f"{api.url}/search", timeout=15_000).text()
        remedy = f"kill -9 {stack.pid('neo4j')}"
        tab.shows(
            "#stage-graph", re.compile(f"Neo4j has not answered.*What to do about neo4j.*{remedy}", re.DOTALL)
        )
        tab.shows("#parts", str(stack.home / "logs" / "neo4j.log"))
        assert tab.serious_faults() == []
    expect(tab.locator("#stage-graph h2")).to_have_text("graph ok")
    tab.shows("#parts", "neo4j: ok")


def test_operator_retries_a_dead_letter(api, stack, tab):
    with stack.paused("relay"):
        text = f"postroom:text:{api.agent().send('@me', 'Ok', 'text')['seq']}"
        stack.journal().setrange(text, 3, "T")
    try:
        tab.open("/pipeline").shows("#dead h2", "Dead letters 2")
    finally:
        stack.journal().setrange(text, 3, "t")
    tab.press("Retry", "#dead .item >> nth=0")
    tab.shows("#dead h2", "Dead letters 1")
    tab.open("/").press("Retry dead letters")
    api.settle()


def test_failing_webhook_shows_its_next_attempt_and_is_retried_or_removed(api, stack, tab, receiver):
    alice, bob = api.agents("alice", "bob")
    receiver.status, hooks = 500, [receiver.subscribe(bob) for _ in range(2)]
    for hook in hooks:
        # After twenty failures, the next is followed by the longest back-off.
        stack.journal().hset(f"postroom:route:{hook['id']}", "failures", 20)
    alice.send(bob)
    mended, dead = (f'[id="{hook["id"]}"]' for hook in hooks)
    eventually(lambda: len(api.status()["failing_webhooks"]) == 2)
    tab.open("/").shows(mended, re.compile(r"HTTP 500 · next attempt .*\d:\d\d:\d\d"))
    receiver.status = 204
    tab.press("Retry now", mended)
    eventually(lambda: len(receiver.wakes) == 3)
    tab.open("/pipeline").press("Remove webhook", dead)
    tab.confirm("Remove webhook")
    assert [hook["id"] for hook in bob.ok("GET", "/webhooks")["webhooks"]] == [hooks[0]["id"]]
    bob.ok("DELETE", f"/webhooks/{hooks[0]['id']}")


def test_faults_that_verify_finds_lead_to_each_message_and_to_repair_and_what_it_skipped_is_counted(
    api, neo, stack, tab
):
    alice = api.agent()
    sent = [alice.send("@me", f"Damaged {number}") for number in range(8)]
    api.settle()
    neo.run("MATCH (m:Message)-[r:SENT_TO]->() WHERE m.id IN $ids DELETE r", ids=[one["id"] for one in sent])
    api.job("verify", "graph")
    tab.open("/").shows("#health", "8 faults")
    tab.follow("See the faults")
    links = tab.get_by_role("link", name="Open message").all()
    assert [link.get_attribute("href") for link in links] == [f"/mail/{one['id']}" for one in sent]
    assert tab.serious_faults() == []
    tab.press("Repair")
    tab.open("/pipeline").shows("#jobs .item >> nth=0", "8 repaired")
    tab.shows("h1", "healthy")

    with stack.serving_only("upkeep", "wake"):
        alice.send("@me")
        api.job("verify", "graph")
        tab.shows("#jobs .item >> nth=0", re.compile("incomplete.*1 skipped", re.DOTALL))
    api.settle()


def test_each_job_starts_from_its_button(quick, tab):
    tab.as_operator(quick)
    tab.open("/pipeline")
    for label in ("Verify", "Repair", "Backfill", "Rebuild graph"):
        tab.press(label)
    assert quick.operator.ok("GET", "/jobs")["total"] == 3
    tab.confirm("Rebuild")
    started = [(job["kind"], job["view"], job["repair"]) for job in quick.operator.ok("GET", "/jobs")["jobs"]]
    assert started[::-1] == [
        ("verify", None, False),
        ("verify", None, True),
        ("backfill", "index", False),
        ("rebuild", "graph", False),
    ]


def test_token_made_in_the_console_is_kept_where_commands_find_it(cli, tab):
    tab.open("/agents").field("Name").fill("made-in-console")
    tab.press("Add agent")
    assert cli.json("inbox", "--as", "made-in-console")["total"] == 0
    tab.open("/agents").press("Replace token", '[id="agent:made-in-console"]')
    tab.confirm("Replace token")
    assert cli.json("inbox", "--as", "made-in-console")["total"] == 0
