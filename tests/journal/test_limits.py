"""The rate limit and the memory limit cover every write, and stop none that ends work."""

import itertools
import re
from functools import partial
from pathlib import Path

import pytest

import postroom.core
from postroom.core.journal import linker
from tests.support.api import refusal
from tests.support.fleet import Fleet
from tests.support.rig import Rig

LIMIT = 10 * 2**20
FULL, TOO_FAST = (507, "journal_full"), (429, "rate_limited")


def first_refusal(*requests, most=3000):
    """Make these requests in turn until one is refused. Gives the refusal, and how many went through."""
    for count, request in enumerate(itertools.islice(itertools.cycle(requests), most)):
        if not (response := request()).is_success:
            return refusal(response), count
    raise AssertionError(f"{most} requests went through.")


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("rate")) as rig:
        yield rig.serve(sends_per_minute=6)


def test_notice_counts_as_a_send_and_only_what_could_loop_is_refused(slow):
    lead, worker = slow.agents("lead", "worker")
    looped, held, released, declined, dropped = (lead.send(worker, kind="task") for _ in range(5))
    question = lead.send(worker, kind="question")
    worker.move(held, "working")
    worker.move(released, "working")
    claim, release = (
        (lambda: worker.try_move(looped, "working")),
        (lambda: worker.try_move(looped, "submitted")),
    )
    assert first_refusal(claim, release) == (TOO_FAST, 4)
    before = slow.seq()
    for refused in (
        worker.try_send(lead),
        worker.try_move(held, "input_required"),
        worker.try_mark(question, "quarantined"),
        worker.request("POST", "/messages/mark", {"through_seq": before, "as": "quarantined"}),
    ):
        assert refusal(refused) == TOO_FAST
    assert slow.seq() == before
    worker.move(held, "completed")
    worker.move(released, "submitted")
    worker.move(declined, "rejected")
    worker.mark(dropped, "abandoned")
    assert refusal(lead.try_send(worker)) == TOO_FAST
    lead.move(looped, "canceled")
    lead.retract(released)
    assert worker.attach(stale_after_seconds=0)["counts"]["stale"] == 1


def test_marks_that_tell_the_sender_count_as_sends(slow):
    lead, worker = slow.agents("lead", "worker")
    question = lead.send(worker, kind="question")
    marks = (lambda: worker.try_mark(question, "quarantined")), (lambda: worker.try_mark(question, "resumed"))
    assert first_refusal(*marks) == (TOO_FAST, 12)


def test_sessions_that_make_work_stale_are_limited_apart_from_sends(slow):
    lead, worker = slow.agents("lead", "worker")
    for _ in range(10):
        worker.attach()
    lead.send(worker, kind="task")
    resume = {"stale_policy": "resume", "stale_after_seconds": 0}
    assert first_refusal(lambda: worker.request("POST", "/attach", resume)) == (TOO_FAST, 6)
    worker.send(lead)
    assert worker.attach(stale_policy="abandon")["counts"]["pending"] == 0


def used(api):
    return api.journal.client.info("memory")["used_memory"]


def test_no_loop_gets_the_journal_past_its_limit_and_all_open_work_can_still_end(rig):
    api = rig.serve(rig.journal("--maxmemory", str(LIMIT)), sends_per_minute=0, webhook_allow="loopback")
    (lead, idle), operator, names = api.agents("lead", "idle"), api.operator, itertools.count()
    loopers = api.agents(*["looper"] * 8)
    Fleet(api).agents("crowd", 100)
    wide, note, tasks = lead.send("*", kind="task"), lead.send("*"), []
    grant, resume = f"/permissions/reply/{lead.name}", {"stale_policy": "resume", "stale_after_seconds": 0}

    def offer():
        response = lead.try_send(idle, kind="task", body="x" * 15_000)
        tasks.extend([response.json()] * response.is_success)
        return response

    def unhook(agent):
        return agent.request("DELETE", f"/webhooks/{agent.ok('GET', '/webhooks')['webhooks'][0]['id']}")

    loops = [
        (lambda agent: agent.try_move(wide, "working"), lambda agent: agent.try_move(wide, "submitted")),
        (lambda agent: agent.request("POST", "/attach", resume),),
        (lambda agent: agent.try_mark(wide, "quarantined"), lambda agent: agent.try_mark(wide, "resumed")),
        (lambda agent: agent.try_mark(note, "archived"), lambda agent: agent.try_mark(note, "unarchived")),
        (lambda agent: agent.request("PUT", grant), lambda agent: agent.request("DELETE", grant)),
        (lambda agent: agent.request("POST", "/webhooks", {"url": "http://127.0.0.1:9/"}), unhook),
        (lambda _: operator.request("POST", "/agents", {"name": f"n{next(names)}"}),),
        (lambda agent: operator.request("POST", f"/agents/{agent.name}/token"),),
    ]
    loops = [[partial(one, agent) for one in loop] for loop, agent in zip(loops, loopers, strict=True)]
    # Redis takes memory for each script and command at its first use, which is no loop's doing.
    assert all(request().is_success for loop in loops for request in loop)

    assert first_refusal(offer)[0] == FULL
    assert len(tasks) > 50
    # Room is kept for ending them, so mail stops early, and status says so.
    assert re.search(r"sends are refused from [67]\d%", api.status()["warnings"][-1])
    assert [first_refusal(*loop)[0] for loop in loops] == [FULL] * len(loops)
    operator.ok("POST", f"/agents/{loopers[0].name}/disable")
    # The loops have not locked this agent out.
    assert idle.attach()["started"]
    idle.move(tasks[0], "working")
    idle.move(tasks[0], "completed")
    assert operator.ok("POST", f"/agents/{idle.name}/token")
    for task in tasks[1:]:
        lead.move(task, "canceled", note="x" * 256)
    assert used(api) < LIMIT


def test_full_journal_has_room_for_the_garbage_of_all_its_scripts(rig):
    api, core = rig.serve(rig.journal(), sends_per_minute=0), Path(postroom.core.__file__).parent
    redis, (lead, worker) = api.journal.client, api.agents("lead", "worker")
    for path in core.glob("*/*.lua"):
        redis.script_load(linker.link(str(path.relative_to(core))).source)
    long = lead.send(worker, body="x" * 200_000)
    redis.config_set("maxmemory", limit := used(api) + 10 * 2**20)

    def offer():
        # As if each send came just after a collection, when the journal looks emptiest.
        redis.eval("collectgarbage()", 0)
        return lead.try_send(worker, kind="task", body="x" * 50_000)

    refused, taken = first_refusal(offer)
    assert refused == FULL and taken > 10
    assert max(worker.get(long) and used(api) for _ in range(100)) < limit


def test_every_recipient_can_decline_all_the_broadcast_tasks_that_a_journal_takes(rig):
    api = rig.serve(rig.journal("--maxmemory", str(LIMIT)), sends_per_minute=0)
    lead, fleet, tasks = api.agent(), Fleet(api), []
    crowd = fleet.agents("crowd", 40)
    while (offered := lead.try_send("*", kind="task")).is_success:
        tasks.append(offered.json())
    assert refusal(offered) == FULL
    assert len(tasks) > 20 and lead.send(crowd[0], body="Other mail still has room.")
    for agent in crowd:
        fleet.move(agent, tasks, "rejected", note="x" * 256)
    assert lead.get(tasks[-1])["task"]["state"] == "rejected"
    assert used(api) < LIMIT
    assert api.journal.client.hget("postroom:meta", "endings") == b"0"


def test_request_that_finds_nothing_to_change_in_many_steps_writes_nothing(quick):
    lead, worker = quick.agents("lead", "worker")
    questions = Fleet(quick).send([(lead, worker)] * 1100, kind="question")
    resume = {"through_seq": 10**9, "as": "resumed"}
    assert worker.ok("POST", "/messages/mark", resume) == {"count": len(questions)}
    before = quick.seq()
    assert (worker.ok("POST", "/messages/mark", resume), quick.seq()) == ({"count": 0}, before)
    lead.send(worker, kind="question")
    assert worker.ok("POST", "/messages/mark", resume) == {"count": 1}
