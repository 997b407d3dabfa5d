"""Each button works for someone who may use it. Another is not offered it, and is refused if it tries anyway."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from producer.console import routes
from producer.console.actions import ACTIONS
from tests.support.api import refusal

OPERATOR = "the operator"
# These need workers, a form of their own or no right at all, and so are pressed in other files.
ELSEWHERE = {"send", "read_all", "end", "add_agent", "join"}
ELSEWHERE |= {"retry", "verify", "repair", "backfill", "rebuild", "resume_webhook", "remove_webhook"}
CASES = {}


@dataclass
class Case:
    may: object
    may_not: object
    path: str
    target: str
    is_done: object
    typed: dict = field(default_factory=dict)


def case(*names):
    return lambda make: CASES.update(dict.fromkeys(names, make))


def on_thread(message, may, may_not, is_done, **typed):
    return Case(may, may_not, f"/mail/{message['id']}", str(message["seq"]), is_done, typed)


def task_of(team, *, held=False, **fields):
    """`watcher` may read it, and has no part in it."""
    task = team.lead.send(team.worker, kind="task", **fields)
    if held:
        team.worker.move(task, "working")
    return task


def state_of(team, task):
    return team.lead.get(task)["task"]["state"]


@case("read", "archive", "unarchive", "mark_done")
def _(team, name):
    question = team.lead.send(team.worker, kind="question")
    if name == "unarchive":
        team.worker.mark(question, "archived")
    wanted = {"read": ("read", False), "archive": ("unread", True), "mark_done": ("done", False)}

    def is_done():
        got = team.worker.get(question)
        return (got["state"], got["archived"]) == wanted.get(name, ("unread", False))

    return on_thread(question, team.worker, team.watcher, is_done)


@case("resume", "set_aside", "abandon")
def _(team, name):
    question = team.lead.send(team.worker, kind="question")
    team.worker.wait()
    team.worker.attach(stale_after_seconds=0)
    wanted = {"resume": "read", "set_aside": "quarantined", "abandon": "abandoned"}[name]
    return on_thread(question, team.worker, team.lead, lambda: team.worker.standing(question)[0] == wanted)


@case("claim", "decline", "complete", "fail", "release")
def _(team, name):
    task = task_of(team, held=name not in ("claim", "decline"))
    states = {"claim": "working", "decline": "rejected", "complete": "completed", "fail": "failed"}
    return on_thread(
        task, team.worker, team.watcher, lambda: state_of(team, task) == states.get(name, "submitted")
    )


@case("go_on")
def _(team, _name):
    team.worker.move(task := task_of(team, held=True), "input_required")
    return on_thread(task, team.lead, team.watcher, lambda: state_of(team, task) == "working")


@case("cancel", "take_back")
def _(team, name):
    task, wanted = task_of(team, held=True), "canceled" if name == "cancel" else "submitted"
    return Case(OPERATOR, team.watcher, "/work", str(task["seq"]), lambda: state_of(team, task) == wanted)


@case("hand_over")
def _(team, _name):
    task = task_of(team, held=True)

    def is_done():
        return team.lead.get(task)["task"].get("offered_to") == [team.watcher.name]

    typed = {"addresses": f" {team.watcher.name.upper()} "}
    return Case(team.lead, team.worker, f"/work/{task['seq']}", str(task["seq"]), is_done, typed)


@case("start")
def _(team, _name):
    task = task_of(team, depends_on=[task_of(team)["id"]])
    return on_thread(task, OPERATOR, team.worker, lambda: "blocked_by" not in team.lead.get(task)["task"])


@case("close")
def _(team, _name):
    question = team.lead.send(team.worker, kind="question")
    return on_thread(question, OPERATOR, team.lead, lambda: "closed_by" in team.lead.get(question))


@case("dismiss")
def _(team, _name):
    team.worker.move(task := task_of(team, held=True), "failed")

    def is_done():
        return team.api.redis.zscore(f"postroom:dismissed:{team.lead.name}", task["seq"])

    return Case(team.lead, team.api.agent(), "/", str(task["seq"]), is_done)


@case("retract", "purge")
def _(team, name):
    note, overseer = team.lead.send(team.worker, "A secret"), team.api.agent(overseer=True)

    def is_done():
        erased = not team.api.redis.exists(f"postroom:text:{note['seq']}")
        return team.worker.get(note)["retracted"] and erased == (name == "purge")

    return on_thread(note, team.lead if name == "retract" else OPERATOR, overseer, is_done)


@case("free")
def _(team, _name):
    held = team.worker.ok("POST", "/reservations", {"paths": [team.worker.name]})

    def is_done():
        return not team.lead.ok("GET", "/reservations", path=team.worker.name)["total"]

    return Case(OPERATOR, team.lead, "/work/reservations", held["id"], is_done)


@case("replace_token", "disable", "enable")
def _(team, name):
    if name == "enable":
        team.api.operator.ok("POST", f"/agents/{team.worker.name}/disable")

    def is_done():
        answer = team.worker.request("GET", "/messages")
        wanted = {"replace_token": (401, "invalid_token"), "disable": (401, "agent_disabled"), "enable": None}
        return (None if answer.is_success else refusal(answer)) == wanted[name]

    return Case(OPERATOR, team.api.agent(overseer=True), "/agents", team.worker.name, is_done)


@case("leave")
def _(team, _name):
    group = team.api.group(team.lead, team.worker)

    def is_done():
        return team.worker.request("GET", "/messages", mailbox=group).status_code == 403

    return Case(team.lead, team.watcher, "/agents", f"{group} {team.worker.name}", is_done)


def test_no_action_is_left_out():
    assert routes.ROUTES and CASES.keys() | ELSEWHERE == ACTIONS.keys()


@pytest.mark.parametrize("name", CASES)
def test_button(api, tab, other_tab, name):
    lead, worker, watcher = api.agents("lead", "worker", "watcher")
    worker.grant("read_inbox", watcher)
    made = CASES[name](SimpleNamespace(api=api, lead=lead, worker=worker, watcher=watcher), name)
    action, value = ACTIONS[name], f"{name} {made.target}"

    other_tab.as_agent(made.may_not)
    shown = other_tab.request.get(api.url + made.path)
    assert shown.status == 200 and f'value="{value}"' not in shown.text()
    refused = other_tab.post(made.path, do=value, confirmed="yes", **made.typed)
    assert 403 <= refused.status <= 409 and 'role="alert"' in refused.text()

    tab.as_operator(api) if made.may is OPERATOR else tab.as_agent(made.may)
    with tab.open(made.path).expect_navigation():
        tab.locator(f'button[value="{value}"]').last.click()
    if action.warning:
        assert not made.is_done()
        for field_name, text in made.typed.items():
            tab.locator(f"[name={field_name}]").fill(text)
        tab.confirm(action.label)
    assert made.is_done()
    if name != "replace_token":
        expect(tab.get_by_role("status")).to_have_text(action.done)


@pytest.mark.parametrize("name", sorted(name for name, action in ACTIONS.items() if action.for_operator))
def test_overseer_who_is_not_the_operator_is_refused_before_it_is_asked(api, other_tab, name):
    other_tab.as_agent(api.agent(overseer=True))
    before, refused = api.seq(), other_tab.post("/agents", do=f"{name} all", name="intruder")
    assert (refused.status, api.seq(), api.operator.ok("GET", "/jobs")["total"]) == (403, before, 0)
    assert "Only the operator may do this" in refused.text()
