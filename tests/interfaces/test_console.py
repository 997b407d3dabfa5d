"""The console over plain HTTP. tests/console drives it in a browser."""

import re

import httpx2
import pytest

from postroom.core.work import workload
from tests.support.by_hand import in_process
from tests.support.console import form_session


def test_cookie_csrf_and_policy_guard_every_change(api):
    alice = api.agent()
    http, signed_in = form_session(alice)
    assert "HttpOnly" in signed_in.headers["set-cookie"]
    assert alice.token not in signed_in.headers["set-cookie"]
    compose = http.get("/compose")
    assert "default-src 'none'" in compose.headers["content-security-policy"]
    assert "unsafe" not in compose.headers["content-security-policy"]
    form = {
        "do": "send new",
        "to": "@me",
        "subject": "s",
        "csrf": re.search(r'name="csrf" value="(\w+)"', compose.text)[1],
    }
    before = api.seq()
    assert http.post("/compose", data=form | {"csrf": "é"}).status_code == 403
    assert http.post("/compose", data=form, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert http.post("/pipeline", data={"do": "verify all", "csrf": form["csrf"]}).status_code == 403
    assert http.get("/v1/messages").status_code == 401
    assert api.seq() == before
    assert http.post("/compose", data=form).status_code == 303
    for route in ("disable", "enable"):
        api.operator.ok("POST", f"/agents/{alice.name}/{route}")
    assert http.get("/mail").headers["location"] == "/login"


def test_text_of_a_form_does_not_get_the_room_of_its_files(api):
    http, file = form_session(api.agent())[0], {"files": ("a.txt", b"x")}
    refused = http.post("/compose", data={f"field{n}": "x" * 1_000_000 for n in range(3)}, files=file)
    assert refused.status_code == 413 and "POSTROOM_MAX_REQUEST_BYTES" in refused.text
    assert (
        http.post("/compose", content=b"x", headers={"Content-Type": "multipart/form-data"}).status_code
        == 400
    )


def test_cookie_is_secure_behind_a_trusted_proxy_with_tls(api):
    def cookie(**headers):
        return httpx2.get(f"{api.url}/login", headers=headers, trust_env=False).headers["set-cookie"]

    assert "Secure" in cookie(**{"X-Forwarded-Proto": "https"})
    assert "Secure" not in cookie()


def test_looking_into_an_agents_mailbox_makes_none_of_its_mail_old(api):
    alice, bob = api.agents("alice", "bob")
    bob.attach()
    sent = alice.send(bob, "Unseen by the agent", kind="question")
    assert "Unseen by the agent" in form_session(bob)[0].get(f"/mail/{sent['id']}").text
    assert bob.attach()["counts"]["new"] == 1


def test_copy_of_a_task_offers_no_claim_and_a_superseded_message_leads_to_its_successor(api):
    _, lead, doer, watcher = api.project("lead", "doer", "watcher")
    task = lead.send(doer, kind="task", cc=[watcher.name])
    successor = lead.send(watcher, supersedes=task["id"])
    doers, watchers = (form_session(agent)[0].get(f"/mail/{task['id']}").text for agent in (doer, watcher))
    assert f"cc {watcher.name}" in doers
    assert [">Claim<" in page for page in (doers, watchers)] == [True, False]
    assert [f"/mail/{successor['id']}" in page for page in (doers, watchers)] == [False, True]


def test_table_with_far_more_cells_than_characters_is_shown_as_typed(api):
    alice = api.agent()
    http = form_session(alice)[0]
    for width, is_table in ((3, True), (3000, False)):
        sent = alice.send("@me", body="|a" * width + "\n" + "|-" * width + "\n" + "a\n" * width)
        assert ("<table" in http.get(f"/mail/{sent['id']}").text) == is_table


def test_markdown_that_asks_for_much_markup_or_time_is_shown_as_typed_and_a_page_is_bounded(api):
    alice = api.agent()
    http = form_session(alice)[0]

    def page(sent):
        return http.get(f"/mail/{sent['id']}").text

    for shape, few, many, tag in (
        (
            lambda count: f"[a]: http://example.com/{'x' * 9900}\n\n" + "[a] " * count,
            2,
            2500,
            'href="http://example',
        ),
        (lambda count: (">" * 19 + "a\n\n") * count, 2, 900, "<blockquote>"),
        # The parser reads to the end of the text again for each of these quotations.
        (lambda count: "> # a\nb\n" * count, 2, 2500, "<blockquote>"),
    ):
        assert tag in page(alice.send("@me", body=shape(few)))
        typed = page(alice.send("@me", body=shape(many)))
        assert tag not in typed and 'class="plain"' in typed and len(typed) < 100_000

    first, *_, last = [
        alice.send("@me", body='"' * 150_000 + f"End {n}", thread=alice.name) for n in range(10)
    ]
    shown = page(first)
    assert len(shown) < 1_200_000 and "End 0" in shown and "End 9" not in shown
    assert f'href="/mail/{last["id"]}#m{last["seq"]}">Read the rest' in shown and "End 9" in page(last)


def test_work_that_an_agent_who_is_there_leaves_lying_comes_up_in_time(api):
    lead, worker = api.agents("lead", "worker")
    lying, taken = (lead.send(worker, kind="task") for _ in range(2))
    worker.move(taken, "working")

    def troubles(seconds):
        items = in_process(api, lead, lambda call: workload.open_work(call, patience_seconds=seconds))
        return {item.seq: item.trouble for item in items}

    assert troubles(3600) == {lying["seq"]: None, taken["seq"]: None}
    assert troubles(0) == {lying["seq"]: "ignored", taken["seq"]: None}


def test_address_may_hold_a_seq(api):
    alice = api.agent()
    sent = alice.send("@me", "Found by its seq")
    assert "Found by its seq" in form_session(alice)[0].get(f"/mail/{sent['seq']}").text


@pytest.mark.parametrize(
    "path",
    [
        "/mail?since=yesterday",
        "/mail?until=9999-12-31&since=0001-01-01",
        "/mail?cursor=x",
        "/mail?kind=letter",
        "/work?show=nothing",
        "/work?show=ready&cursor=-1",
        "/work/x",
        "/compose?forward=x",
        "/agents?cursor=x",
    ],
)
def test_odd_address_gets_a_page_and_no_server_error(api, path):
    shown = form_session(api.agent())[0].get(path)
    assert shown.status_code in (200, 404, 422) and "</html>" in shown.text
