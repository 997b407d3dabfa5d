"""Writing mail, and never losing what was typed."""

import contextlib
import re
import signal

import pytest
from playwright.sync_api import expect

from tests.support.console import Tab


def test_reply_answers_the_question_that_came_live_and_the_box_says_which(api, tab, boss):
    lead = api.agent()
    first = lead.send(boss, "Ship it?", kind="question")
    tab.open(f"/mail/{first['id']}").field("Message").fill("Yes.")
    tab.press("Send")
    expect(tab.field("Message")).to_have_value("")
    second = lead.reply(lead.wait(in_reply_to=first["id"])[0], "Today?", kind="question")
    tab.shows("#answered h2", f"Answer {lead.name}'s question #{second['seq']}: “Today?”")
    tab.field("Message").fill("Tomorrow.")
    with tab.expect_navigation():
        tab.field("Message").press("Control+Enter")
    assert [reply["body"] for reply in lead.wait(in_reply_to=second["id"])] == ["Tomorrow."]


def test_question_that_was_opened_is_answered_until_a_newer_one_arrives_on_the_page(api, tab, boss):
    lead = api.agent()
    first = lead.send(boss, "Drop the table?", kind="question")
    lead.send(boss, "And the backups?", kind="question", thread=first["thread"])
    tab.open(f"/mail/{first['id']}")
    lead.send(boss, "Only a note", thread=first["thread"])
    tab.shows("#thread", "Only a note")
    tab.shows("#answered h2", "Drop the table?")
    lead.send(boss, "Or neither?", kind="question", thread=first["thread"])
    tab.shows("#answered h2", "Or neither?")


def test_draft_stays_with_its_question_when_another_comes_until_the_person_moves_it(api, tab, boss):
    lead = api.agent()
    first = lead.send(boss, "Ship it?", kind="question")
    tab.open(f"/mail/{first['id']}").field("Message").fill("Yes.")
    second = lead.send(boss, "Drop the table?", kind="question", thread=first["thread"])
    tab.shows("#answered .note", "Drop the table?")
    tab.shows("#answered h2", "Ship it?")
    # The draft is found again from the address that the inbox gives, too.
    tab.open(f"/mail/{second['id']}")
    tab.shows("#answered h2", "Ship it?")
    tab.press("Answer that instead")
    tab.shows("#answered h2", "Drop the table?")
    tab.press("Send")
    assert [reply["body"] for reply in lead.wait(in_reply_to=second["id"])] == ["Yes."]
    assert lead.wait(in_reply_to=first["id"]) == []


@pytest.mark.parametrize("ending", ["claimed", "deleted"])
def test_box_is_free_for_the_next_question_once_its_text_is_gone(api, tab, boss, ending):
    lead = api.agent()
    task = lead.send(boss, "Migrate", kind="task")
    tab.open(f"/mail/{task['id']}").field("Message").fill("On it.")
    tab.press("Claim") if ending == "claimed" else tab.field("Message").fill("")
    lead.reply(task, "Which database?", kind="question")
    tab.shows("#answered h2", "Which database?")


def test_page_that_asks_first_has_the_latest_note_and_keeps_its_own_through_a_reload(api, tab, boss):
    lead = api.agent()
    task = lead.send(boss, kind="task")
    tab.open(f"/mail/{task['id']}").press("Claim")
    for typed, edited in (("First", "Second"), ("Third", ""), ("Fourth", None)):
        tab.field("Message").fill(typed)
        tab.press("Complete")
        expect(tab.field("Note")).to_have_value(typed)
        if edited is not None:
            tab.field("Note").fill(edited)
            tab.press("Go back")
            expect(tab.field("Message")).to_have_value(edited)
    tab.field("Note").fill("Fifth")
    tab.reload()
    tab.confirm("Complete")
    assert lead.get(task)["task"]["result"] == "Fifth"


def test_message_whose_answer_was_lost_is_stored_once_when_it_is_sent_again(api, tab):
    alice = api.agent()
    tab.as_agent(alice).open("/compose?to=me").field("Subject").fill("Once")
    tab.field("Message").fill("Only once.")
    fields = tab.locator("main form").evaluate("(form) => Object.fromEntries(new FormData(form))")
    assert tab.post("/compose", **fields | {"files": "", "do": "send new"}).status == 303
    tab.context.clear_cookies(name=re.compile("-done$"))
    tab.reload()
    tab.press("Send")
    assert alice.page()["total"] == 1


def test_task_with_a_file_is_sent_again_by_pointing_to_it_so_that_a_purge_reaches_it(api, tab, boss):
    lead, worker = api.agents("lead", "worker")
    old = lead.send(worker, body="hunter2", kind="task", attachments=[lead.upload(b"x")["id"]])
    worker.move(old, "rejected")
    tab.open(f"/work/{old['seq']}").follow("Send again")
    tab.press("Send")
    again = worker.claim()
    assert "hunter2" in again["body"] and again["attachments"]
    api.operator.retract(old, purge=True)
    assert "hunter2" not in worker.get(again)["body"]


def test_neither_an_empty_reply_nor_enter_in_a_field_sends_anything(api, tab):
    alice, bob = api.agents("alice", "bob")
    question = alice.send(bob, kind="question")
    before = api.seq()
    tab.as_agent(bob).open(f"/mail/{question['id']}").field("Message").fill(" \n")
    tab.press("Send")
    tab.shows("#error", "The reply is empty")

    tab.get_by_text("More", exact=True).click()
    for path, label in ((None, "Cc"), (f"/compose?to={alice.name}", "Subject")):
        tab.open(path) if path else None
        tab.evaluate("window.submits = 0; addEventListener('submit', () => submits++)")
        tab.field(label).fill(alice.name)
        tab.field(label).press("Enter")
        assert tab.evaluate("submits") == 0
    assert (api.seq(), bob.standing(question)) == (before, ("unread", "new"))


def test_typed_note_stays_through_other_buttons_and_goes_with_a_move(api, browser, tab):
    with Tab(browser, java_script_enabled=False) as scriptless:
        for one in (tab, scriptless):
            lead, worker = api.agents("lead", "worker")
            worker.move(task := lead.send(worker, kind="task"), "working")
            nudge = lead.reply(task, "Any news?")
            one.as_agent(worker).open(f"/mail/{task['id']}").field("Message").fill("\nAll done.")
            for label, message in (
                ("Mark read", nudge),
                ("Reply", nudge),
                ("Complete", task),
                ("Go back", None),
            ):
                one.press(label, f"#m{message['seq']}" if message else "main")
                expect(one.locator("textarea")).to_have_value("\nAll done.")
            one.press("Complete")
            one.confirm("Complete")
            assert lead.get(task)["task"]["result"].strip() == "All done."
            expect(one.field("Message")).to_have_value("")


def test_draft_and_its_files_outlast_a_reload_and_a_refusal_and_are_sent_with_a_copy_later(api, browser):
    alice, bob, carol = api.agents("alice", "bob", "carol")
    with Tab(browser, timezone_id="Asia/Tokyo") as tab:
        tab.as_agent(alice).open("/compose")
        typed = {"To": bob.name[:-1], "Cc": carol.name, "Subject": "Hello", "Message": "\nA long draft"}
        for label, text in (typed | {"Send later": "2999-01-01T09:00"}).items():
            tab.field(label).fill(text)
        tab.field("Priority").select_option("high")
        tab.reload()
        big = {"name": "größe.bin", "mimeType": "text/html", "buffer": bytes(range(256)) * 12_000}
        tab.field("Attach files").set_input_files([big, {**big, "name": "dropped.txt", "buffer": b""}])
        tab.press("Send")
        tab.shows("#error", f"Did you mean {bob.name}")
        tab.field("To").fill(bob.name)
        tab.get_by_label("dropped.txt").uncheck()
        tab.press("Send")

        (sent,) = alice.page(box="outbox", full=True)["messages"]
        assert (sent["body"], sent["cc"], sent["priority"]) == ("\nA long draft", [carol.name], "high")
        assert (sent["deliver_at"], bob.ids()) == ("2999-01-01T00:00:00.000Z", [])
        tab.shows("article", "It will be delivered at")
        with tab.expect_download() as download:
            tab.locator("a.file").click()
        assert download.value.suggested_filename == "größe.bin"
        assert download.value.path().read_bytes() == big["buffer"]
        expect(tab.open("/compose").field("Message")).to_have_value("")


def test_forward_and_supersede_and_a_task_with_a_lease_and_a_prerequisite(api, tab, other_tab):
    alice, bob, carol, watcher = api.agents("alice", "bob", "carol", "watcher")
    bob.grant("read_inbox", watcher)
    old = alice.send(bob, "Use port 80", "For now.", kind="task")
    tab.as_agent(bob).open(f"/mail/{old['id']}").follow("Forward")
    tab.field("To").fill(carol.name)
    tab.field("Kind").select_option("task")
    tab.get_by_text("For a task").click()
    tab.field("Lease").fill("300")
    tab.field("Waits for").fill(f" #{old['seq']}, ")
    tab.press("Send")
    (forward,) = carol.page(full=True)["messages"]
    assert (forward["subject"], forward["forward"]) == ("Fwd: Use port 80", old["id"])
    assert (forward["task"]["lease_seconds"], forward["task"]["blocked_by"]) == (300, ["hidden"])

    other_tab.as_agent(watcher).open(f"/mail/{old['id']}").lacks("[href*=supersedes]")
    other_tab.open(f"/compose?supersedes={old['seq']}").press("Send")
    other_tab.shows("#error", "Only its author, a recipient or an overseer")
    assert other_tab.as_agent(carol).goto(f"{api.url}/compose?forward={old['seq']}").status == 404

    tab.as_agent(alice).open(f"/mail/{old['id']}").follow("Supersede")
    tab.field("Subject").fill("Use port 443")
    tab.press("Send")
    assert bob.get({"id": bob.get(old)["superseded_by"]})["subject"] == "Use port 443"


def test_file_that_is_too_large_is_named_and_the_text_stays(rig, tab):
    api = rig.serve(max_attachment_bytes=1000, max_request_bytes=10_000, max_body_bytes=1000)
    tab.as_agent(api.agent()).open("/compose?to=me").field("Subject").fill("Logs")
    tab.field("Message").fill("Mine")
    for size, problem in ((1001, "big.log is not attached"), (30_000, "POSTROOM_MAX_REQUEST_BYTES")):
        tab.field("Attach files").set_input_files(
            {"name": "big.log", "mimeType": "text/plain", "buffer": b"x" * size}
        )
        tab.press("Send")
        tab.shows("#error", problem)
        if size > 10_000:
            tab.follow("Back to the page")
        expect(tab.field("Message")).to_have_value("Mine")


def test_outage_shows_as_an_alert_keeps_what_was_typed_and_every_page_recovers(
    quick, browser, tab, other_tab
):
    alice = quick.agent()
    tab.as_operator(quick)
    tab.open("/pipeline")
    other_tab.as_agent(alice).open("/compose?to=me").field("Subject").fill("Hello")
    other_tab.field("Message").fill("A long draft")
    with Tab(browser) as late, contextlib.ExitStack() as paused:
        late.as_agent(alice)
        quick.journal.signal(signal.SIGSTOP)
        paused.callback(quick.journal.signal, signal.SIGCONT)
        late.evaluate("(address) => { location = address }", f"{quick.url}/mail")
        other_tab.press("Send")
        expect(other_tab.field("What you wrote")).to_have_value("A long draft")
        tab.shows("#offline", "The journal does not answer")
        expect(tab.locator(".tag.good:visible")).to_have_count(0)
        late.shows("main", "This page comes back by itself")
        paused.close()
        late.shows("h1", "Inbox")
    expect(tab.locator("#offline")).to_be_hidden()
    expect(tab.get_by_text("journal: ok")).to_be_visible()
    other_tab.follow("Back to the page")
    quick.process.kill()
    other_tab.shows("#offline", "nothing can be sent")
    other_tab.button("Send").click()
    quick.process.start()
    expect(other_tab.locator("#offline")).to_be_hidden(timeout=60_000)
    other_tab.press("Send")
    assert [message["preview"] for message in alice.page()["messages"]] == ["A long draft"]
