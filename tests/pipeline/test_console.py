import re

import httpx2
import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.stack import eventually

expect.set_options(timeout=20_000)


@pytest.fixture
def page():
    """A page that must load nothing from another host, and break no rule of its content security policy."""
    with chromium() as browser:
        opened, complaints, hosts = browser.new_page(), [], set()
        opened.on("console", lambda line: "Content Security" in line.text and complaints.append(line.text))
        opened.on("pageerror", complaints.append)
        opened.on("request", lambda request: hosts.add(httpx2.URL(request.url).host))
        yield opened
        assert (complaints, hosts) == ([], {"127.0.0.1"})


def sign_in(page, agent):
    page.goto(agent.api.url)
    page.get_by_label("token").fill(agent.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Inbox")).to_be_visible()


def test_operator_sees_mail_arrive_steps_in_searches_and_follows_the_graph(api, cli, page):
    alice, bob = api.agents("alice", "bob")
    link = cli.json("console")["url"]
    page.goto(link)
    expect(page.get_by_role("heading", name="All mail")).to_be_visible()
    page.evaluate("window.notReloaded = true")
    related = alice.send(bob, "Earlier on the tapir", "See #8642.")
    sent = alice.send(bob, "Tapir release", "**Blocked** on #8642:\n```\nmake tapir\n```", kind="question")
    row = page.get_by_role("link", name="Tapir release")
    expect(row).to_be_visible()
    assert page.evaluate("window.notReloaded")
    row.click()
    expect(page.locator(".body strong")).to_have_text("Blocked")
    expect(page.locator(".body pre")).to_have_text("make tapir")
    assert bob.get(sent)["state"] == "unread"

    page.get_by_label("Message").fill("Ship it.\nToday.")
    bob.mark(sent)
    expect(page.locator(".receipts")).to_have_text(f"{bob.name} read")
    page.get_by_label("Message").press("Control+Enter")
    (reply,) = alice.wait(20, in_reply_to=sent["id"])
    assert (reply["from"], reply["to"], reply["body"]) == (
        "operator",
        [alice.name, bob.name],
        "Ship it.\nToday.",
    )

    page.get_by_role("link", name="Work").click()
    expect(page.locator("section.card", has_text=bob.name).first).to_contain_text("Tapir release")
    api.settle()
    page.get_by_role("link", name="Search").click()
    page.get_by_role("searchbox").fill("blocked tapir")
    page.keyboard.press("Enter")
    expect(page.locator(".snippet mark").first).to_have_text("Blocked")
    page.get_by_role("link", name="Tapir release").first.click()
    page.get_by_role("link", name="Context").first.click()
    page.locator("svg a", has_text="Earlier on the tapir").click()
    expect(page).to_have_url(re.compile(related["id"]))
    assert httpx2.get(link, trust_env=False).status_code == 403


def test_operator_retries_a_dead_letter(api, cli, page, stack):
    with stack.paused("relay"):
        text = f"postroom:text:{api.agent().send('@me', 'Ok', 'text')['seq']}"
        stack.journal().setrange(text, 3, "T")
    try:
        page.goto(cli.json("console")["url"])
        page.get_by_role("link", name="Pipeline").click()
        expect(page.get_by_role("heading", name="Dead letters 2")).to_be_visible()
        expect(page.get_by_role("link", name="Flower")).to_have_attribute("href", stack.info["flower_url"])
    finally:
        stack.journal().setrange(text, 3, "t")
    page.get_by_role("button", name="Retry", exact=True).first.click()
    expect(page.get_by_role("heading", name="Dead letters 1")).to_be_visible()
    page.get_by_role("button", name="Retry", exact=True).click()
    api.settle()


def test_markup_in_mail_stays_text_on_every_page(api, page):
    eve, bob = api.agents("eve", "bob")
    markup = '"></title></textarea><img id="pwned" src=x><script>window.pwned=1</script>'
    body = f"{markup}\n\n[link](javascript:alert(1)) ![](http://localhost:9/x.png)\n\n| a |\n|--:|\n| b |"
    fields = {"thread": markup, "concepts": [markup], "kind": "question"}
    sent = [eve.send(bob, markup, body, **fields) for _ in range(2)][-1]
    api.settle()
    sign_in(page, bob)
    topic = httpx2.URL("/topic", params={"name": markup})
    for path in (
        "/mail",
        "/work",
        "/search",
        "/search?q=pwned",
        topic,
        f"/mail/{sent['id']}/context",
        f"/mail/{sent['id']}",
    ):
        page.goto(f"{api.url}{path}")
        expect(page.locator("main")).to_contain_text(markup)
        assert page.locator("#pwned, main img, main script, [href^='javascript']").count() == 0
    for place in ("h1", ".heading .tag", ".body", ".topics"):
        expect(page.locator(place).first).to_contain_text(markup)
    page.goto(f"{api.url}/topic?name=javascript")
    expect(page.locator("main")).to_contain_text("Search found its words")


def test_agent_sees_only_its_own_mail_keeps_a_refused_draft_and_is_signed_out_by_a_new_token(quick, page):
    alice, bob, eve = quick.agents("alice", "bob", "eve")
    private, own = alice.send(bob, "Private", kind="task"), alice.send(eve, "For eve")
    sign_in(page, eve)
    statuses = {
        f"/mail/{own['id']}": 200,
        f"/mail/{private['id']}": 404,
        f"/mail/{private['id']}/context": 404,
        f"/mail?mailbox={bob.name}": 403,
        "/pipeline": 403,
        "/mail?box=all": 200,
        "/work": 200,
    }
    for path, status in statuses.items():
        assert page.goto(quick.url + path).status == status
        assert "Private" not in page.content()

    page.goto(f"{quick.url}/compose")
    for label, text in (("To", alice.name[:-1]), ("Subject", "Hello"), ("Message", "\nA long draft")):
        page.get_by_label(label).first.fill(text)
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("alert")).to_contain_text(f"Did you mean {alice.name}")
    page.get_by_label("To").first.fill(alice.name)
    page.get_by_role("button", name="Send").click()
    assert eventually(alice.wait)[0]["body"] == "\nA long draft"
    expect(page.get_by_role("heading", name="Hello")).to_be_visible()
    quick.operator.ok("POST", f"/agents/{eve.name}/token")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_api_reference_needs_no_sign_in_and_no_other_host(quick, page):
    page.goto(f"{quick.url}/docs")
    expect(page.get_by_role("heading", name="POST /v1/messages", exact=True)).to_be_visible()
    expect(page.locator("#Draft")).to_contain_text("idempotency_key")
