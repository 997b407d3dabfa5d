"""What must hold of all the pages. Those that need the workers are in tests/pipeline/test_console.py."""

from playwright.sync_api import expect

from tests.support.busy_fleet import spend_night
from tests.support.console import MARKUP
from tests.support.timed import Timed


def test_axe_finds_nothing_serious_on_empty_pages_or_busy_ones(rig, tab):
    api, found = Timed(rig), []
    tab.api = api

    def check(*paths):
        for path in paths:
            found.extend(tab.open(path).serious_faults())

    check("/login")
    boss = tab.as_operator(api)
    check("/", "/mail", "/search", "/nowhere")
    night = spend_night(api, api, boss)
    check("/", "/work", "/work/reservations", f"/work/{night.tests['seq']}", "/mail?box=all", "/pipeline")
    check(f"/mail/{night.failed['seq']}", f"/compose?supersedes={night.failed['seq']}", "/agents")
    for _ in range(2):
        with tab.expect_navigation():
            tab.locator(f'[value="replace_token {night.coder.name}"]').click()
        found.extend(tab.serious_faults())
    assert found == []


def test_markup_stays_text_in_every_field(api, tab, boss):
    eve, bob = api.agents("eve", "bob")
    body = f"{MARKUP}\n\n[link](javascript:alert(1)) ![](http://localhost:9/x.png)\n\n| a |\n|--:|\n| b |"
    fields = {"thread": MARKUP, "concepts": [MARKUP], "attachments": [eve.upload(b"x", MARKUP)["id"]]}
    question = eve.send(boss, MARKUP, body, kind="question", **fields)
    bob.move(failed := eve.send(bob, MARKUP, kind="task"), "working")
    bob.move(failed, "failed", note=MARKUP)
    blocked = eve.send(bob, MARKUP, kind="task", depends_on=[failed["id"]])
    reserved = eve.ok("POST", "/reservations", {"paths": [MARKUP], "reason": MARKUP})
    places = {
        "/": ("#yours .subject", "#yours .body", f"#w{failed['seq']} .preview", "#dead_end", "#latest"),
        "/work": ("#blocked", "#questions", "#finished"),
        f"/work/{failed['seq']}": ("h1", ".picture", "#history"),
        "/work/reservations": (f'[id="{reserved["id"]}"] {part}' for part in ("code", "bdi")),
        "/mail": ("#list .subject", "#list .preview"),
        f"/mail/{question['id']}": ("h1", ".heading .tag", ".body", "a.file", "a.tag", "#answered"),
        f"/compose?forward={question['seq']}": (".targets",),
        f"/work?agent={MARKUP}": ("h1",),
    }
    for path, selectors in places.items():
        tab.open(path)
        for selector in selectors:
            tab.shows_markup_as_text(selector)
    expect(tab.open(f"/mail/{question['id']}").page).to_have_title(f"(1) {MARKUP} · Postroom")

    # What a person types comes back too: on a page that asks first, and after it.
    tab.field("Message").fill(MARKUP)
    tab.field("Attach files").set_input_files(
        {"name": "<img id=pwned>", "mimeType": "text/html", "buffer": b"x"}
    )
    tab.press("Purge")
    tab.shows_markup_as_text(".targets")
    tab.press("Go back")
    expect(tab.field("Message")).to_have_value(MARKUP)
    tab.shows("label.check", "<img id=pwned>")
    tab.shows_markup_as_text()
    tab.open(f"/work/{blocked['seq']}").press("Hand over")
    tab.field("Hand over to").fill(MARKUP)
    tab.confirm("Hand over")
    tab.shows_markup_as_text("#error")
    eve.ok("DELETE", f"/reservations/{reserved['id']}")
