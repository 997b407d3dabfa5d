"""Reservations. All agents share one project, so each test has a folder of its own, or a journal."""

import asyncio
import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from postroom.core.pipeline.scripts import run_deadlines
from postroom.core.reservations.scripts import reserve_paths
from tests.support.api import Caller, ids, refusal
from tests.support.by_hand import in_process, stores_of
from tests.support.cli import Cli
from tests.support.meter import Meter, metering
from tests.support.replays import live_state
from tests.support.stack import eventually

RESERVED = (409, "reserved")


@pytest.fixture
def top():
    return uuid.uuid4().hex


def ask(agent, *paths, **fields):
    return agent.request("POST", "/reservations", {"paths": paths, **fields})


def reserve(agent, *paths, **fields):
    response = ask(agent, *paths, **fields)
    assert response.status_code == 201, response.text
    return response.json()


def release(caller, reservation):
    return caller.request("DELETE", f"/reservations/{reservation['id']}")


def look_up(caller, path):
    headers = {"Authorization": f"Bearer {caller.token}"}
    # The operator would get every project's.
    query = {"project": "default"} | ({"path": path} if path else {})
    return caller.api.http.get("/v1/reservations", params=query, headers=headers)


def listed(caller, path=None):
    return look_up(caller, path).json()["reservations"]


def notices(agent):
    return [one["notice"] for one in agent.wait(sender="postroom")]


def seconds(reservation):
    made, ends = (datetime.fromisoformat(reservation[field]) for field in ("created_at", "expires_at"))
    return (ends - made).total_seconds()


def test_request_takes_all_its_paths_or_none_and_says_who_is_in_the_way(api, top):
    coder, tester = api.agents("coder", "tester")
    held = reserve(coder, f"{top}/a.md", f"{top}/src/**", reason="Porting")
    assert (seconds(held), held["renewed"], held["mine"], held["task"]) == (3600, False, True, None)
    refused = ask(tester, f"{top}/docs/a.md", f"{top}/*/lexer.py")
    assert refusal(refused) == RESERVED
    assert refused.json()["conflicts"] == [
        {name: held[name] for name in ("id", "holder", "shared", "reason", "expires_at")}
        | {"pattern": f"{top}/src/**", "path": f"{top}/*/lexer.py"}
    ]
    assert [(one["id"], one["mine"]) for one in listed(tester, top)] == [(held["id"], False)]
    reserve(tester, f"{top}/docs/a.md")
    reserve(coder, f"{top}/src/lexer.py")


def test_shared_reservations_conflict_only_with_exclusive_ones(api, top):
    first, second, third = api.agents("first", "second", "third")
    shared = [reserve(agent, f"{top}/a.py", shared=True) for agent in (first, second)]
    assert ids(ask(third, f"{top}/a.py").json()["conflicts"]) == ids(shared)
    assert refusal(ask(first, f"{top}/a.py")) == RESERVED
    reserve(first, f"{top}/b.py")
    assert refusal(ask(second, f"{top}/b.py", shared=True)) == RESERVED


def test_asking_again_renews(api, top):
    coder = api.agent()
    task = coder.send("@me", kind="task")
    first = reserve(coder, f"{top}/a", f"{top}/b", ttl_seconds=60, reason="Why", task=task["seq"])
    again = reserve(coder, f"./{top}/b", f"{top}/a ", ttl_seconds=7200)
    assert again == first | {"renewed": True, "expires_at": again["expires_at"]}
    assert (seconds(again) >= 7200, again["task"]) == (True, task["id"])
    other = coder.send("@me", kind="task")
    reserve(coder, f"{top}/a", f"{top}/b", task=other["id"])
    coder.move(task, "canceled")
    assert ids(listed(coder, top)) == [first["id"]]
    coder.move(other, "canceled")
    assert listed(coder, top) == []


def test_list_is_paged_and_filtered_by_file_folder_or_pattern(quick):
    coder = quick.agent()
    paths = ["src/**", "*.md", r"app/\[id\]/page.tsx", "/setup.py"]
    source, markdown, page, setup = made = ids([reserve(coder, path) for path in paths])
    for path, touched in {
        "src/a/b.py": [source],
        "README.md": [markdown],
        "./setup.py": [setup],
        "app/[id]/page.tsx": [page],
        "app": [markdown, page],
        "*.py": [source, setup],
        "lib/setup.py": [],
    }.items():
        assert ids(listed(quick.operator, path)) == touched, path
    assert refusal(look_up(coder, "../a")) == (422, "invalid_request")
    first = coder.ok("GET", "/reservations", limit=3)
    last = coder.ok("GET", "/reservations", limit=3, cursor=first["next_cursor"])
    assert ids(first["reservations"] + last["reservations"]) == made
    assert (first["total"], last["total"], last["next_cursor"]) == (4, 4, None)


def test_holder_overseer_and_operator_release_and_nobody_else(api, top):
    (coder, other), overseer = api.agents("coder", "other"), api.agent(overseer=True)
    for caller, told in ((coder, 0), (overseer, 1), (api.operator, 2)):
        held = reserve(coder, f"{top}/a.py")
        assert refusal(release(other, held)) == (403, "not_holder")
        assert release(caller, held).json()["paths"] == held["paths"]
        assert refusal(release(caller, held)) == (404, "not_found")
        assert notices(coder) == ["released"] * told


def test_refused_agent_is_woken_once_and_only_when_nothing_is_in_its_way(api, top):
    first, second, late, waiter = api.agents("first", "second", "late", "waiter")
    a, b = reserve(first, f"{top}/a.py"), reserve(second, f"{top}/b.py")
    assert refusal(ask(waiter, f"{top}/*.py")) == RESERVED
    before = api.seq()
    assert refusal(ask(waiter, f"{top}/*.py")) == RESERVED
    assert api.seq() == before
    c, _ = reserve(late, f"{top}/c.py"), reserve(late, f"{top}/c.md")
    for agent, held in ((first, a), (second, b), (late, c)):
        assert notices(waiter) == []
        release(agent, held)
    (told,) = waiter.wait()
    assert (told["from"], told["notice"], told["kind"]) == ("postroom", "clear", "note")
    assert told["subject"] == f"The way is clear: {top}/*.py"
    release(waiter, reserve(waiter, f"{top}/*.py"))
    assert notices(waiter) == ["clear"]


def test_expired_reservation_counts_for_nothing_and_its_deadline_tells_who_waited(quick, rig):
    coder, waiter, other = quick.agents("coder", "waiter", "other")
    stores = stores_of(rig, quick.journal)
    for path in ("a.py", "b.py"):
        reserve(coder, path)
        assert refusal(ask(waiter, path)) == RESERVED
        held = reserve(coder, path, ttl_seconds=1)
    eventually(lambda: listed(coder) == [])
    assert refusal(release(coder, held)) == (404, "not_found")
    reserve(other, "a.py")
    stores.journal.run(run_deadlines())
    assert [one["subject"] for one in waiter.wait()] == ["The way is clear: b.py"]
    assert reserve(coder, "b.py")["renewed"] is False


@pytest.mark.parametrize("end", ["completed", "failed", "submitted", "canceled", "retracted"])
def test_task_frees_its_reservations_when_it_ends_or_is_released(api, top, end):
    lead, coder, idle, waiter = api.agents("lead", "coder", "idle", "waiter")
    task = lead.send([coder, idle], kind="task")
    held, kept = reserve(coder, f"{top}/a.py", task=task["id"]), reserve(coder, f"{top}/b.py")
    ask(waiter, f"{top}/a.py")
    ask(lead, f"{top}/a.py", task=task["id"])
    idle.move(task, "rejected")
    for state in ("working", "input_required", "working"):
        coder.move(task, state)
    assert ids(listed(lead, top)) == ids([held, kept])
    if end == "retracted":
        lead.retract(task)
    else:
        (lead if end == "canceled" else coder).move(task, end)
    assert (ids(listed(lead, top)), notices(waiter), notices(lead)) == ([kept["id"]], ["clear"], [])


def test_task_must_be_open_and_readable_and_is_shown_only_to_its_readers(api, top):
    lead, coder, stranger = api.agents("lead", "coder", "stranger")
    task, ended, note = lead.send(coder, kind="task"), lead.send(coder, kind="task"), lead.send(coder)
    lead.move(ended, "canceled")
    before = api.seq()
    assert refusal(ask(stranger, f"{top}/a", task=task["id"])) == (404, "not_found")
    assert refusal(ask(coder, f"{top}/a", task=ended["id"])) == (409, "task_closed")
    assert refusal(ask(coder, f"{top}/a", task=note["id"])) == (409, "not_a_task")
    assert api.seq() == before
    reserve(coder, f"{top}/a", task=task["id"])
    shown = [listed(caller, top)[0]["task"] for caller in (lead, api.operator, stranger)]
    assert shown == [task["id"], task["id"], None]
    assert task["id"] not in ask(stranger, f"{top}/a").text


def test_disabling_an_agent_frees_what_it_holds_and_forgets_what_it_waits_for(api, top):
    coder, other = api.agents("coder", "other")
    _, kept = reserve(coder, f"{top}/a.py"), reserve(other, f"{top}/b.py")
    assert refusal(ask(other, f"{top}/a.py")) == refusal(ask(coder, f"{top}/b.py")) == RESERVED
    for action in ("disable", "enable"):
        api.operator.ok("POST", f"/agents/{coder.name}/{action}")
    assert (ids(listed(other, top)), notices(other)) == ([kept["id"]], ["clear"])
    release(other, kept)
    assert notices(coder) == []


@pytest.mark.parametrize(
    "pattern",
    ["../a", "a/../../b", "..", "~/a", "C:\\a", "src\\a.py", "!a", "#a", " ", "a[", "[z-a]", "a\\", "a\nb"],
)
def test_bad_pattern_is_refused_by_name_and_nothing_is_written(api, top, pattern):
    coder = api.agent()
    before, response = api.seq(), ask(coder, f"{top}/fine", pattern)
    assert refusal(response) == (422, "invalid_request")
    assert repr(pattern.strip()) in response.json()["detail"]
    assert api.seq() == before


def test_each_limit_is_a_setting_that_is_refused_by_name(rig):
    api = rig.serve(
        max_reserved_paths=2,
        max_pattern_chars=5,
        max_reason_chars=3,
        max_reservation_seconds=600,
        max_reservations=2,
        max_project_reservations=3,
    )
    coder, other = api.agents("coder", "other")
    task = coder.send(other, kind="task")

    def refused_for(agent, *paths, **fields):
        before, response = api.seq(), ask(agent, *paths, **fields)
        assert (refusal(response), api.seq()) == ((422, "limit_exceeded"), before)
        assert f"POSTROOM_{response.json()['limit'].upper()}" in response.json()["detail"]
        return response.json()["limit"]

    assert refused_for(coder, "/a", "/b", "/c") == "max_reserved_paths"
    assert refused_for(coder, "/abcde") == "max_pattern_chars"
    assert refused_for(coder, "/a", reason="abcd") == "max_reason_chars"
    assert refused_for(coder, "/a", ttl_seconds=601) == "max_reservation_seconds"
    assert seconds(reserve(coder, "/a", "/abcd", reason="abc", task=task["id"])) == 600
    second = reserve(coder, "/b", task=task["id"])
    assert refused_for(coder, "/c") == refused_for(other, "/c", task=task["id"]) == "max_reservations"
    assert reserve(coder, "/b")["renewed"]
    for path in ("/b/1", "/b/2", "/b/3"):
        assert refusal(ask(other, path)) == RESERVED
    reserve(other, "/c")
    assert refused_for(other, "/d") == "max_project_reservations"
    release(coder, second)
    assert [one["subject"][-3:] for one in other.wait(sender="postroom")] == ["b/2", "b/3"]


def test_race_across_producers_has_one_winner_and_each_loser_hears(quick, rig):
    second = rig.serve(quick.journal, sends_per_minute=0)
    agents = [Caller((quick, second)[n % 2], quick.agent().token) for n in range(12)]
    barrier = threading.Barrier(len(agents))

    def contend(number, folder):
        barrier.wait()
        return ask(agents[number], f"{folder}/{'*' * (number % 2)}a.py", f"{folder}/own-{number}.md")

    losses = [0] * len(agents)
    with ThreadPoolExecutor(len(agents)) as pool:
        for folder in range(8):
            answers = list(pool.map(contend, range(len(agents)), [folder] * len(agents)))
            assert sorted(answer.status_code for answer in answers) == [201] + [409] * 11
            release(*next((a, r.json()) for a, r in zip(agents, answers, strict=True) if r.is_success))
            losses = [count + answer.is_error for count, answer in zip(losses, answers, strict=True)]
    assert [len(notices(agent)) for agent in agents] == losses


def test_restore_brings_back_who_holds_and_who_waits(quick, rig, tmp_path):
    coder, waiter = quick.agents("coder", "waiter")
    task = coder.send("@me", kind="task")
    gone, _ = reserve(coder, "gone.py"), reserve(coder, "é/**", reason="Why", shared=True)
    ask(waiter, "gone.py")
    ask(waiter, "é/a.md")
    release(quick.operator, gone)
    reserve(coder, "é/**", shared=True, task=task["id"])
    restored = rig.journal()
    Cli(url=quick.url, operator_token=quick.operator.token).ok("export", tmp_path / "mail")
    Cli(journal_url=restored.url).ok("restore", tmp_path / "mail")
    assert live_state(restored.client) == live_state(quick.journal.client)
    again = rig.serve(restored)
    assert listed(again.operator) == listed(quick.operator) != []
    Caller(again, coder.token).move(task, "canceled")
    assert notices(Caller(again, waiter.token)) == ["clear", "clear"]


def seed(api, agent, paths):
    """Reserves each path without comparing it with the others, which would take most of a minute."""
    limits = {"max_reservations": 10**4, "max_project_reservations": 10**4, "sends_per_minute": 0}
    compared = {"checked": {"reservations": 10**9, "refusals": 10**9}, "overlaps": []}
    fields = [{"paths": json.dumps([path]), "stem": path, "fingerprint": path} for path in paths]
    calls = [reserve_paths(wanted=one, ttl_ms=10**7, task=None, **compared, **limits) for one in fields]
    in_process(api, agent, lambda call: asyncio.gather(*map(call.change, calls)))


def test_scripts_stay_bounded_however_many_hold_and_wait_and_leave_no_key_behind(rig):
    with metering():
        api = rig.serve(sends_per_minute=0, max_reservations=2000)
        coder, waiter, other = api.agents("coder", "waiter", "other")
        stores, held = stores_of(rig, api.journal), reserve(coder, "/a")
        holders = api.agents(*["holder"] * 25)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: ask(waiter, f"a/{n}.py"), range(250)))
        for number, holder in enumerate(holders):
            seed(api, holder, [f"b/{n}.py" for n in range(number, 2500, 25)])
        with Meter(api.journal) as meter:
            assert ask(other, "b/*2499.py", "c/a.py").json()["conflicts"][0]["pattern"] == "b/2499.py"
            assert other.ok("GET", "/reservations")["total"] == 2501
            release(coder, held)
            assert 0 < waiter.page()["total"] < 250
            eventually(lambda: stores.journal.run(run_deadlines()) or waiter.page()["total"] == 250)
    assert meter.most().commands < 4000
    for agent in holders:
        api.operator.ok("POST", f"/agents/{agent.name}/disable")
    eventually(lambda: notices(other) == ["clear"])
    left = [
        key
        for key in live_state(api.journal.client)
        if key.split(b":")[1].startswith((b"res", b"ref", b"in_", b"dead"))
    ]
    assert left == []
