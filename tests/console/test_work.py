"""What needs me, and the pages of work."""

import re

from playwright.sync_api import expect

from tests.support.console import Tab
from tests.support.stack import eventually
from tests.support.timed import LATER


def row(message, section=""):
    return f"{section} #w{message['seq']}"


def held(lead, holder, subject="A task", **fields):
    holder.move(task := lead.send(holder, subject, kind="task", **fields), "working")
    return task


def test_each_trouble_is_in_its_list_for_those_in_charge_and_sound_work_is_in_none(api, tab, other_tab, boss):
    lead, worker, dead, restarted, absent = api.agents("lead", "worker", "dead", "restarted", "absent")
    troubles = {"stale": lead.send(restarted, kind="task"), "unattended": lead.send(absent, kind="question")}
    restarted.wait()
    restarted.attach(stale_after_seconds=0)
    worker.move(troubles.setdefault("failed", held(lead, worker)), "failed", note="Out of **disk**.")
    troubles["dead_end"] = lead.send(worker, kind="task", depends_on=[troubles["failed"]["id"]])
    worker.mark(troubles.setdefault("set_aside", held(lead, worker)), "quarantined")
    troubles["gone"] = held(lead, dead)
    api.lapse(dead, troubles.setdefault("lapsed", held(lead, dead, lease_seconds=60)))
    sound = [
        held(lead, worker),
        lead.send(worker, kind="question"),
        lead.send(absent, kind="task", deliver_at=LATER),
    ]
    sound.append(lead.send(absent, kind="task", depends_on=[sound[0]["id"]]))
    sound.append(held(lead, idle := api.agent("idle")))
    api.fall_silent(idle, sound[-1])

    for one in (tab, other_tab.as_agent(lead)):
        idle.wait(passive=True)
        one.open("/").lacks(", ".join(map(row, sound)))
        for name, message in troubles.items():
            expect(one.locator(row(message, f"#{name}")).get_by_role("button").first).to_be_visible()
        one.shows(row(troubles["failed"]), "Out of disk.")
    tab.shows("#health", "No relay is running")
    other_tab.lacks("#health")
    other_tab.as_agent(worker).open("/").lacks("#failed, #gone, #lapsed, #stale, #set_aside, #dead_end")

    tab.open("/work")
    for name, message in zip(("held", "questions", "scheduled", "blocked"), sound, strict=False):
        expect(tab.locator(row(message, f"#{name}"))).to_be_visible()
    tab.shows(row(troubles["set_aside"], "#held"), re.compile(r"task · working\s+set aside"))
    tab.shows(row(troubles["lapsed"], "#ready"), "1 attempt · lease of 1m")
    tab.shows(row(troubles["failed"], "#finished"), f"last held by {worker.name}")
    tab.open(f"/mail/{troubles['set_aside']['id']}").shows(".message.opened > header", "set aside")


def test_question_is_counted_in_the_title_notified_and_answered_in_place(api, browser):
    lead = api.agent()
    with Tab(browser) as tab:
        # Headless Chromium has nowhere to show one, and so never grants the permission.
        tab.add_init_script("""
            window.told = [];
            window.Notification = class {
              static permission = "default";
              static async requestPermission() { this.permission = "granted"; }
              constructor(title, { body }) { told.push(body); }
            }""")
        boss = tab.as_operator(api)
        tab.open("/").button("Notify me when I am asked").click()
        question = lead.send(boss, "Ship it?", "The **tests** pass.", kind="question")
        for _ in range(15):
            lead.send(boss, "Chatter")
        expect(tab.page).to_have_title("(1) What needs me · Postroom")
        tab.shows("#asked", "1")
        assert tab.evaluate("told") == ["Waiting for you: 1"]

        expect(tab.open("/search").page).to_have_title("(1) Search · Postroom")
        second = lead.send(boss, "And the docs?", kind="question")
        expect(tab.page).to_have_title("(2) Search · Postroom")

        tab.open("/").locator(f"{row(second)} textarea").fill("Half an answ")
        tab.locator(f"{row(question)} textarea").fill("Yes.")
        tab.press("Send answer", row(question))
        (answer,) = lead.wait(in_reply_to=question["id"])
        assert (answer["body"], answer["kind"], answer["to"]) == ("Yes.", "answer", [lead.name])
        expect(tab.page).to_have_title("(1) What needs me · Postroom")
        expect(tab.locator("#yours textarea")).to_have_value("Half an answ")

        # Nor is the text lost when another closes its question.
        api.operator.move(second, "canceled")
        expect(tab.page).to_have_title("What needs me · Postroom")
        for _ in range(2):
            expect(tab.locator("textarea")).to_have_value("Half an answ")
            tab.shows("#orphans", "is no longer listed here")
            tab.reload()
        tab.button("Discard").click()
        tab.open("/").lacks("textarea")


def test_task_that_needs_input_shows_its_question_and_goes_on_with_the_answer(api, tab):
    lead, worker = api.agent(kind="human"), api.agent()
    worker.move(task := held(lead, worker), "input_required", note="Which grammar?")
    expect(tab.as_agent(worker).open("/").locator("#asked")).to_be_empty()
    tab.as_agent(lead).open("/").shows(row(task, "#yours"), "Which grammar?")
    tab.shows("#asked", "1")
    tab.open("/agents").shows(f'[id="agent:{worker.name}"]', "1 open, 1 held")
    tab.open(f"/mail/{task['id']}").shows("#answered", "A plain reply leaves the task waiting")
    tab.open("/").field("Your answer").fill("The old one.")
    tab.press("Continue task")
    assert worker.get(task)["task"]["history"][-1]["note"] == "The old one."


def test_selection_outlasts_a_refresh_and_each_action_does_only_what_it_says(api, tab, other_tab, boss):
    lead, worker, spare = api.agents("lead", "worker", "spare")
    first, second, spared = (held(lead, worker) for _ in range(3))
    blocked = lead.send(worker, kind="task", depends_on=[spared["id"]])
    question = lead.send(worker, kind="question")

    def choose(*messages):
        tab.open("/work")
        for message in messages:
            tab.get_by_label(f"Select #{message['seq']}", exact=True).check()

    def states(*tasks):
        return [lead.get(task)["task"]["state"] for task in tasks]

    choose(blocked)
    expect(tab.locator("#selection button:visible")).to_have_text(
        ["Start anyway", "Hand over", "Cancel or close"]
    )
    choose(first, second, blocked)
    tab.shows(row(lead.send(worker, "Arrives meanwhile", kind="task")), "Arrives meanwhile")
    tab.press("Take back", "#selection")
    tab.press("Go back")
    assert states(first) == ["working"]
    tab.press("Take back", "#selection")
    tab.confirm("Take back")
    tab.shows("#error", f"Done for 2 of 3. #{blocked['seq']}: Nobody holds this")
    assert states(first, second, spared) == ["submitted", "submitted", "working"]
    assert lead.get(blocked)["task"]["blocked_by"] == [spared["id"]]

    choose(first, second)
    tab.press("Hand over", "#selection")
    tab.field("Hand over to").fill(spare.name[:-1])
    tab.field("Note").fill("Yours now.")
    tab.confirm("Hand over")
    tab.shows("#error", f"Did you mean {spare.name}")
    tab.field("Hand over to").fill(spare.name)
    tab.confirm("Hand over")
    assert spare.ids(kind="task") == [second["id"], first["id"]]
    assert [lead.get(first)["task"]["history"][-1][part] for part in ("by", "note")] == [boss, "Yours now."]

    refused = other_tab.as_agent(worker).post("/work", do="end", ids=question["seq"], confirmed="yes")
    assert refused.status == 409
    other_tab.open("/work").lacks("[name=ids]")
    choose(question)
    tab.button("Select all", "#ready").click()
    tab.press("Cancel or close", "#selection")
    tab.confirm("Cancel or close")
    assert states(first, second, spared) == ["canceled", "canceled", "working"]
    assert lead.get(question)["closed_by"] == boss


def test_failure_stays_until_it_is_dismissed_or_sent_again_and_only_for_that_person(
    api, tab, other_tab, boss
):
    lead, worker = api.agents("lead", "worker")
    dull, vital, done = (held(lead, worker, "Nightly", body="Run it.", lease_seconds=90) for _ in range(3))
    for task, state in ((dull, "failed"), (vital, "failed"), (done, "completed")):
        worker.move(task, state)
    tab.open("/").lacks(row(done))
    tab.press("Dismiss", row(dull))
    tab.follow("Send again", row(vital))
    tab.press("Send")
    again = worker.claim()
    assert (again["supersedes"], again["body"], again["task"]["lease_seconds"]) == (
        vital["id"],
        "Run it.",
        90,
    )
    tab.open("/").lacks(f"{row(dull)}, {row(vital)}")
    other_tab.as_agent(lead).open("/").shows(row(dull, "#failed"), "Nightly")
    other_tab.lacks(row(vital))


def test_click_does_nothing_if_a_refresh_has_put_another_button_under_the_pointer(api, tab):
    lead, worker = api.agents("lead", "worker")
    worker.move(seen := held(lead, worker), "failed")
    tab.as_agent(lead).open("/").button("Dismiss", row(seen)).hover()
    place = tab.button("Dismiss", row(seen)).bounding_box()
    worker.move(unseen := held(lead, worker), "failed")
    assert tab.button("Dismiss", row(unseen)).bounding_box() == place
    tab.evaluate("window.submits = 0; addEventListener('submit', () => submits++)")
    tab.mouse.down()
    tab.mouse.up()
    assert tab.evaluate("submits") == 0


def test_long_list_leads_to_the_rest_and_an_agents_count_to_its_work(api, tab, boss):
    lead, worker, other = api.agents("lead", "worker", "other")
    *_, last = (lead.send(worker, kind="task") for _ in range(15))
    others = lead.send(other, kind="task", priority="urgent")
    tab.open("/work").lacks(row(last))
    expect(tab.locator("#ready li").first).to_have_id(f"w{others['seq']}")
    tab.follow("and 6 more")
    expect(tab.locator("#ready li")).to_have_count(16)
    tab.open("/agents").follow("1 open", f'[id="agent:{other.name}"]')
    expect(tab.locator("li.task")).to_have_id(f"w{others['seq']}")


def test_counts_are_only_of_the_work_that_one_may_read(api, tab):
    lead, rival, worker = api.agents("lead", "rival", "worker")
    lead.send(worker, kind="task")
    held(rival, worker)
    tab.as_agent(lead)
    expect(tab.open("/work").locator("h1 .count")).to_have_text("1 open")
    counted = tab.open("/agents").locator(f'[id="agent:{worker.name}"] a[href^="/work"]')
    expect(counted).to_have_text("1 open")


def test_picture_has_the_tasks_that_one_may_read_in_the_order_of_their_waiting(api, tab, other_tab, boss):
    lead, worker, secretive = api.agents("lead", "worker", "secretive")
    hidden = lead.send(secretive, "Hidden", kind="task")
    chain = [held(lead, worker, "Design")]
    for subject, more in (("Build", []), ("Test", [hidden["id"]]), ("Ship", [])):
        chain.append(lead.send(worker, subject, kind="task", depends_on=[chain[-1]["id"], *more]))

    def drawn(one):
        boxes = one.locator(".picture a").all()
        return sorted((box.bounding_box()["x"], box.locator("title").text_content()) for box in boxes)

    tab.open("/work").follow("What it waits for", row(chain[2]))
    assert [title for _, title in drawn(tab)] == ["Design", "Build", "Hidden", "Test", "Ship"]
    expect(tab.locator(".picture > svg > path")).to_have_count(4)
    other_tab.as_agent(worker).open(f"/work/{chain[2]['seq']}").shows("main", "a task that you may not read")
    assert [title for _, title in drawn(other_tab)] == ["Design", "Build", "Test", "Ship"]
    assert other_tab.goto(f"{api.url}/work/{hidden['seq']}").status == 404

    for _ in range(25):
        lead.send(worker, kind="task", depends_on=[chain[-1]["id"]])
    tab.shows("#dependencies", "There are more than these")


def test_reservation_shows_an_overseer_who_waits_until_it_is_released(api, tab, other_tab, boss):
    _, holder, waiter = api.project("holder", "waiter")
    reserved = holder.ok("POST", "/reservations", {"paths": ["src/**/*.py"], "reason": "Renaming"})
    item = f'[id="{reserved["id"]}"]'
    tab.open("/work").follow("Reservations")
    assert waiter.request("POST", "/reservations", {"paths": ["src/a.py"]}).status_code == 409
    tab.shows(item, re.compile(rf"src/\*\*/\*\.py.*Renaming\s+waiting\s+{waiter.name}", re.DOTALL))
    assert (
        waiter.name
        not in other_tab.as_agent(api.agent()).open("/work/reservations").locator(item).inner_text()
    )
    tab.press("Release", item)
    tab.shows(".targets", f"{holder.name}: src/**/*.py")
    tab.confirm("Release")
    assert eventually(waiter.wait)[0]["notice"] == "clear"
