"""Mailboxes and conversations."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.support.busy_fleet import TRACEBACK
from tests.support.console import PHONE, Tab
from tests.support.fleet import Fleet


def subjects(tab):
    return tab.locator("#list .subject > bdi").all_text_contents()


def talk(one, other, count):
    sent = [one.send(other, "A long talk", "1")]
    for number in range(2, count + 1):
        sent.append((one, other)[number % 2 == 0].reply(sent[-1], str(number), kind="question"))
    return sent


def test_long_thread_shows_a_messages_neighbours_and_counts_each_gap(api, tab, boss):
    sent = talk(*api.agents("alice", "bob"), 40)

    def shown():
        return [text.split(".")[0].strip() for text in tab.locator("article .body, .gap").all_text_contents()]

    def numbers(first, last):
        return list(map(str, range(first, last + 1)))

    for opened in (sent[0], sent[4]):
        tab.open(f"/mail/{opened['id']}")
        assert shown() == [*numbers(1, 30), "7 messages not shown", *numbers(38, 40)]
    tab.follow("Read on from above")
    assert shown() == ["1", "9 messages not shown", *numbers(11, 40)]


def test_thread_has_what_its_reader_archived_and_marks_a_start_that_it_may_not_read(api, tab):
    alice, bob, late = api.agents("alice", "bob", "late")
    first = bob.reply(alice.send(bob, "Plans", "Private"), "Archived", to=late.name)
    second = bob.reply(first, "Latest")
    late.mark(first, "archived")
    tab.as_agent(late).open(f"/mail/{second['id']}")
    expect(tab.locator("article .body")).to_have_text(["Archived", "Latest"])
    tab.shows("#thread", "2 messages")
    tab.shows(".gap", "began with mail that you may not read")


def test_conversation_is_one_row_on_one_page(api, tab):
    alice, bob = api.agents("alice", "bob")
    first = alice.send(bob, "The talk", "**Bold** `code` [link](http://example.com)")
    Fleet(api).send([(alice, bob)] * 55)
    bob.reply(alice.reply(first, "Again"), "# Last\n- *word*")
    tab.as_agent(bob).open("/mail?box=all")
    expect(tab.locator("#list li").first.locator(".subject, .preview")).to_have_text(
        ["The talk 3 messages", "Last · word"]
    )
    assert len(subjects(tab)) == 50
    tab.follow("Older")
    assert len(subjects(tab)) == 6 and "The talk" not in subjects(tab)


def test_filters_and_dates_are_in_the_browsers_zone(api, browser):
    alice, bob, carol = api.agents("alice", "bob", "carol")
    # In Auckland, these are just before and just after the midnight that begins 2 March.
    records = [
        {"id": f"{bob.name}{at}", "from": alice.name, "to": [bob.name], "subject": subject, "sent_at": at}
        for subject, at in (
            ("First of March", "2020-03-01T10:59:00Z"),
            ("Second of March", "2020-03-01T11:01:00Z"),
        )
    ]
    api.operator.ok("POST", "/import", {"records": records})
    alice.send(bob, "Urgent", priority="urgent")
    alice.send(bob, "Asked", kind="question")
    carol.send(bob, "From carol")
    with Tab(browser, timezone_id="Pacific/Auckland", locale="en-GB") as tab:

        def filtered(**fields):
            tab.open("/mail?box=all")
            for name, value in fields.items():
                field = tab.locator(f"[name={name.removesuffix('_')}]")
                field.select_option(value) if name in ("kind", "priority") else field.fill(value)
            tab.press("Filter")
            return subjects(tab)

        tab.as_agent(bob)
        assert filtered(since="2020-03-02", until="2020-03-02") == ["Second of March"]
        tab.shows("#list time", "2 Mar 2020 00:01")
        assert filtered(until="2020-03-01") == ["First of March"]
        assert (filtered(kind="question"), filtered(priority="urgent")) == (["Asked"], ["Urgent"])
        assert filtered(from_=f" {carol.name.upper()}") == ["From carol"]
        assert filtered(from_=carol.name[:-1]) == []
        tab.shows("#error", f"Did you mean {carol.name}")
        expect(tab.field("Sender")).to_have_value(carol.name[:-1])

        days = {datetime.now(ZoneInfo("Pacific/Auckland")).date()}
        tab.open("/mail?box=all").press("Today")
        days.add(datetime.now(ZoneInfo("Pacific/Auckland")).date())
        assert re.search(r"since=([\d-]+)&until=\1", tab.url)[1] in map(str, days)


def test_anothers_mailbox_has_what_it_archived_and_its_state_and_not_the_readers(api, tab):
    alice, bob, boss = *api.agents("alice", "bob"), api.agent(overseer=True)
    both = alice.send([bob, boss], "To both", kind="question")
    boss.wait()
    boss.attach(stale_after_seconds=0)
    bob.mark(both)
    bob.mark(alice.send(bob, "Filed"), "archived")
    boss.mark(alice.send([bob, boss], "New to bob"))

    def rows(path):
        found = tab.open(path).locator("#list .row").all()
        return [
            (" ".join(one.locator(".subject").inner_text().split()), "unread" in one.get_attribute("class"))
            for one in found
        ]

    tab.as_agent(boss)
    assert rows("/mail") == [("New to bob", False), ("To both question stale awaits an answer", True)]
    assert rows(f"/mail?mailbox={bob.name}") == [
        ("New to bob", True),
        ("Filed archived", False),
        ("To both question awaits an answer", False),
    ]
    assert rows(f"/mail?mailbox={bob.name}&from={alice.name}")[1] == ("Filed archived", False)
    tab.lacks("[value^=read_all]")


def test_mark_all_read_leaves_what_came_after_the_page_that_asked(api, tab):
    alice, bob = api.agents("alice", "bob")
    Fleet(api).send([(alice, bob)] * 60)
    tab.as_agent(bob).open("/mail").press("Mark all read")
    unseen = alice.send(bob)
    tab.confirm("Mark all read")
    assert bob.ids(state="unread") == [unseen["id"]]


def test_paths_and_a_traceback_survive_and_the_text_as_sent_is_one_click_away(api, tab, other_tab):
    alice = api.agent()
    sent = alice.send("@me", body=f"**Bold.** {TRACEBACK}")
    tab.as_agent(alice).open(f"/mail/{sent['id']}")
    assert tab.locator(".body > *").all_inner_texts() == f"Bold. {TRACEBACK}".split("\n\n")
    tab.follow("As sent")
    assert tab.locator("body").inner_text() == f"**Bold.** {TRACEBACK}"
    assert other_tab.as_agent(api.agent()).goto(tab.url).status == 404


def test_place_in_a_long_body_is_kept_through_a_refresh(api, tab):
    alice, bob = api.agents("alice", "bob")
    sent = alice.send(bob, body="```\n" + "".join(f"line {number}\n" for number in range(400)) + "```")
    tab.as_agent(alice).open(f"/mail/{sent['id']}")
    body = tab.locator(".body pre")
    place = body.evaluate(
        "(pre) => { pre.scrollTop = 4000; scrollTo(0, 150); return [pre.scrollTop, scrollY] }"
    )
    bob.reply(sent, "Read it")
    tab.shows(f"#m{sent['seq']} .receipts", f"{bob.name} read")
    assert body.evaluate("(pre) => [pre.scrollTop, scrollY]") == place == [4000, 150]


def test_purge_says_what_it_reaches_and_leaves_nothing_in_an_open_page(api, tab, other_tab, boss):
    alice, bob = api.agents("alice", "bob")
    sent = alice.send(
        bob, "Key hunter2", "It is hunter2.", attachments=[alice.upload(b"x", "hunter2.pem")["id"]]
    )
    bob.reply(sent, "Thanks")
    other_tab.as_agent(bob).open(f"/mail/{sent['id']}")
    tab.open(f"/mail/{sent['id']}").shows(".message.opened", sent["id"])
    tab.press("Purge", ".message.opened")
    tab.shows("main", re.compile("erases its subject, body and attachments.*It does not reach", re.DOTALL))
    tab.confirm("Purge")
    expect(other_tab.page).to_have_title("[retracted] · Postroom")
    tab.shows(".message.opened", "This message was purged")
    assert ["hunter2" in one.content() for one in (tab, other_tab)] == [False, False]


def test_title_of_a_hidden_tab_follows_a_purge_and_counts_a_question(api, browser):
    alice, bob = api.agents("alice", "bob")
    sent = alice.send(bob, "Key hunter2")
    with Tab(browser) as tab:
        tab.add_init_script("Object.defineProperty(document, 'hidden', { value: true })")
        tab.clock.install()
        tab.as_agent(bob).open(f"/mail/{sent['id']}")
        api.operator.retract(sent, purge=True)
        alice.send(bob, kind="question")
        tab.clock.fast_forward(15_000)
        expect(tab.page).to_have_title("(1) [retracted] · Postroom")


def test_all_receipts_can_be_opened_and_stay_open(api, tab):
    alice, *crowd = api.agents("alice", *["reader"] * 17)
    sent, last = alice.send(crowd), max(crowd, key=lambda agent: agent.name)
    tab.as_agent(alice).open(f"/mail/{sent['id']}").get_by_text("and 5 more").click()
    last.mark(sent)
    expect(tab.get_by_text(f"{last.name} read")).to_be_visible()


def test_chosen_mailbox_is_on_a_phones_screen(api, browser):
    last = api.agent("zz")
    api.agents(*["filler"] * 8)
    with Tab(browser, viewport=PHONE) as tab:
        tab.as_operator(api)
        tab.open(f"/mail?mailbox={last.name}")
        expect(tab.locator(".side [aria-current]")).to_be_in_viewport(ratio=1)
