"""The short run of faults, and the proof that its checker can fail."""

import os
import re
import subprocess
import time
from dataclasses import replace
from unittest import mock

import orjson
import pytest
from sqlalchemy import delete

from postroom.core.agents.scripts import set_disabled
from postroom.core.database import tables
from postroom.core.journal.scripts import take_step
from tests.chaos import checker, clerks, outcome, reservations, tasks
from tests.chaos.agent import OLD
from tests.chaos.load import Load
from tests.chaos.schedule import FAULTS
from tests.support.by_hand import stores_of
from tests.support.clock import DAY, Clock, needs_faketime
from tests.support.moving import Moving
from tests.support.paths import ROOT
from tests.support.stack import eventually
from tests.support.syncs import needs_strace
from tests.support.timed import LATER, Timed


@pytest.mark.timeout(1500)
@needs_strace
@needs_faketime
def test_no_fault_loses_doubles_or_leaks_mail():
    command = ["make", "chaos", "ARGS=--seed 1 --sends 1500 --faults 0"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Nothing was lost" in done.stdout
    assert set(re.findall(r"fault \d+: (.+) \(", done.stdout)) == set(FAULTS)
    assert re.search(r"^[1-9]\d* messages had moved", done.stdout, re.MULTILINE)


@needs_faketime
def test_a_key_that_has_moved_holds_when_the_clock_is_set_back_over_midnight(rig):
    clock = Clock(rig.folder)
    with mock.patch.dict(os.environ, clock.environment):
        journal = rig.journal()
    api = Moving(rig, journal)
    alice, bob = api.agents("alice", "bob")
    with clock.wrong_by(int(DAY - time.time() % DAY) + 120, journal.client):
        first = alice.send(bob, idempotency_key="once")
        assert api.move() == []
    assert alice.send(bob, idempotency_key="once")["id"] == first["id"]


def test_a_claim_does_not_lapse_before_a_producer_has_seen_the_clock_set_back(rig):
    api = Timed(rig)
    alice, bob = api.agents("alice", "bob")
    task = alice.send(bob, kind="task", lease_seconds=60)
    bob.ok("POST", f"/messages/{task['id']}/task", {"state": "working"})
    api.process.kill()
    api.redis.hset("postroom:serving", "last", api.now_ms() + DAY * 500)
    assert api.fall_due("lapse", task)
    assert api.redis.hget(f"postroom:message:{task['seq']}", "task") == b"working"


class Scene:
    """Some real traffic with no fault, in which the checker finds nothing until a test plants it."""

    def __init__(self, api):
        self.api, self.redis = api, api.journal.client
        self.load = Load(api, seed=1)
        self.alice, self.bob, self.carol, self.eve = list(self.load.agents.values())[:4]
        self.work(150)
        assert self.findings() == []

    def work(self, sends):
        self.load.quota = len(self.load.acked) + sends
        with self.load.running():
            self.load.await_sends(self.load.quota)

    def findings(self):
        return checker.check_mail(self.load.history, outcome.read(self.api, self.load.callers))

    def found(self):
        return {kind for kind, _ in self.findings()}

    def losing(self, change):
        """Make a change, then restart the journal on its file as it was before."""
        (aof,) = self.api.journal.folder.glob("appendonlydir/*.incr.aof")
        size = aof.stat().st_size
        assert change().accepted
        self.api.journal.kill()
        os.truncate(aof, size)
        self.api.journal.start()
        eventually(self.api.ready)


@pytest.fixture
def scene(quick):
    return Scene(quick)


def test_checker_catches_a_lost_change_of_each_kind(scene):
    alice, bob = scene.alice, scene.bob
    task = alice.send(to=[bob.name], kind="task").answer["id"]
    mark = {"ids": [task], "as": "archived"}
    scene.losing(lambda: alice.send(to=[bob.name]))
    scene.losing(lambda: bob.move(task, "submitted", "working"))
    scene.losing(lambda: bob.change("mark", "POST", "/messages/mark", mark))
    scene.losing(lambda: alice.change("retract", "DELETE", f"/messages/{task}"))
    reader = scene.api.register("reader").name
    scene.losing(lambda: bob.change("grant", "PUT", f"/permissions/read_inbox/{reader}"))
    lost = [text for kind, text in scene.findings() if kind == "lost"]
    wanted = ("the send", "the mark", "the retraction", "the grants", "the move")
    assert all(words in text for words, text in zip(wanted, lost, strict=True)), lost


def test_checker_catches_a_duplicate(scene):
    draft = scene.alice.send(to=[scene.bob.name]).body
    scene.alice.change("send", "POST", "/messages", draft)
    assert scene.found() == set()
    assert scene.redis.delete(f"postroom:retry:{scene.alice.name}:{draft['idempotency_key']}")
    scene.alice.change("send", "POST", "/messages", draft)
    assert scene.found() == {"duplicate"}


def test_checker_catches_a_second_assignee(scene):
    task = scene.alice.send(to=[scene.bob.name, scene.carol.name], kind="task").answer
    assert scene.bob.move(task["id"], "submitted", "working").accepted
    assert not scene.carol.move(task["id"], "submitted", "working").accepted
    assert scene.found() == set()
    scene.redis.hset(f"postroom:message:{task['seq']}", "task", "submitted")
    assert scene.carol.move(task["id"], "submitted", "working").accepted
    assert scene.found() == {"two assignees"}


class Bare:
    """No traffic but the test's own, and no timers."""

    def __init__(self, rig, kind=Timed):
        self.api = kind(rig)
        self.load, self.redis = Load(self.api, seed=1), self.api.redis
        self.alice, self.bob, self.carol = list(self.load.agents.values())[:3]

    def task(self, **fields):
        return self.alice.send(to=[self.bob.name, self.carol.name], kind="task", **fields).answer

    def found(self, *, ended=False):
        stored = outcome.read(self.api, self.load.callers)
        if ended:
            return [text for _, text in (*tasks.stranded(stored), *reservations.stranded(stored))]
        return {kind for kind, _ in checker.check_mail(self.load.history, stored)}


@pytest.fixture
def old(rig):
    """Alice's notes to Bob have moved to the database, and the checker finds nothing."""
    bare = Bare(rig, Moving)
    for _ in range(8):
        bare.alice.send(to=[bare.bob.name])
    assert bare.api.move() == []
    bare.load.moved_through = bare.load.newest_seq
    assert bare.found() == set()
    return bare


def _forget(bare, table):
    with bare.api.stores.database.writing() as connection:
        assert connection.execute(delete(table)).rowcount


def test_checker_catches_old_mail_that_is_stored_again_for_its_key(old):
    for action in OLD:
        for agent in (old.alice, old.bob):
            agent.touch_old(action)
    old.api.move()
    assert old.found() == set()
    _forget(old, tables.retries)
    old.alice.touch_old("resend")
    assert old.found() == {"duplicate"}


def test_checker_catches_a_404_or_a_short_page_for_old_mail_but_allows_a_503(old):
    calls, id_ = old.load.history.calls, old.load.acked[0]
    get = old.bob.ask("get", "GET", f"/messages/{id_}")
    reply = old.bob.send(in_reply_to=id_, to=[old.alice.name], body="late")
    page = old.bob.ask("list", "GET", "/messages?limit=5&box=inbox")

    def found(call, **changes):
        calls.append(replace(call, **changes))
        kinds = old.found()
        calls.pop()
        return kinds

    for call in (get, reply, page):
        assert found(call, status=503) == set()
    for call in (get, reply):
        assert found(call, status=404) == {"lost"}
    for wrong in ({"messages": page.mail[1:]}, {"next_cursor": None}, {"total": 7}):
        assert found(page, content=orjson.dumps(page.answer | wrong)) == {"lost"}


def test_checker_catches_a_task_that_starts_too_early_and_a_lease_that_ends_too_early(rig):
    bare = Bare(rig)
    first, leased = bare.task(), bare.task(lease_seconds=60)
    second = bare.task(depends_on=[first["id"]])
    assert bare.bob.move(leased["id"], "submitted", "working").accepted
    assert bare.found() == set()
    bare.api.lapse(bare.bob, leased)
    assert bare.found() == {"wrong lapse"}
    bare.redis.hdel(f"postroom:message:{second['seq']}", "blocked")
    assert bare.bob.move(second["id"], "submitted", "working").accepted
    assert bare.found() >= {"wrong lapse", "too early"}


def test_checker_allows_a_reply_to_be_refused_only_until_its_parent_has_come(rig):
    bare = Bare(rig)
    calls, at_once, scheduled = bare.load.history.calls, bare.task(), bare.task(deliver_at=LATER)
    reply = bare.alice.send(in_reply_to=scheduled["id"], to=[bare.bob.name])
    assert (reply.verdict, bare.found()) == ("409 not_delivered", set())
    assert bare.api.fall_due("deliver", scheduled)
    assert "bad answer" not in bare.found()
    for wrong in ({"body": reply.body | {"in_reply_to": at_once["id"]}}, {"started": reply.started + 60}):
        calls.append(replace(reply, **wrong))
        assert "bad answer" in bare.found()
        calls.pop()


def test_checker_catches_two_holders_of_a_path_and_one_that_outlives_its_task(rig):
    bare = Bare(rig)
    task = bare.task()
    assert bare.bob.reserve("src/**", task=task["id"]).accepted
    assert not bare.carol.reserve("*.py").accepted
    assert bare.found() == set()
    bare.redis.delete(*(f"postroom:reservations:{of}" for of in ("project:default", f"task:{task['seq']}")))
    assert bare.alice.reserve("src/b.py").accepted
    assert bare.found() == {"two holders"}
    assert bare.alice.move(task["id"], "submitted", "canceled", "cancel").accepted
    assert bare.found() == {"two holders", "unfinished"}


def test_checker_catches_a_retraction_that_shows_too_early_or_too_late(rig):
    bare = Bare(rig)
    task, calls = bare.task(), bare.load.history.calls
    assert bare.bob.move(task["id"], "submitted", "working").accepted

    def read():
        return [
            bare.alice.ask("get", "GET", f"/messages/{task['id']}"),
            bare.alice.ask("list", "GET", "/messages"),
        ]

    before = read()
    assert bare.alice.change("retract", "DELETE", f"/messages/{task['id']}").accepted
    after = read()
    assert [notice["subject"] for notice in after[1].mail] == ["Task claimed: now working: [retracted]"]
    assert bare.found() == set()
    for call, other in zip(before + after, after + before, strict=True):
        calls.append(replace(call, started=other.started, ended=other.ended))
        assert bare.found() == {"altered"}
        calls.pop()


def test_checker_catches_all_that_still_waits_for_a_deadline(rig):
    bare = Bare(rig)
    assert bare.found(ended=True) == []
    bare.bob.move(bare.task(lease_seconds=60)["id"], "submitted", "working")
    bare.task(deliver_at=LATER)
    bare.bob.reserve("/a.py")
    first = bare.task()
    bare.task(depends_on=[first["id"]])
    bare.redis.delete(f"postroom:dependents:{first['seq']}")
    bare.bob.move(first["id"], "submitted", "working")
    bare.bob.move(first["id"], "working", "completed")
    wanted = ("has not lapsed", "is blocked", "never delivered", "has not ended")
    assert all(words in text for words, text in zip(wanted, bare.found(ended=True), strict=True))


def test_checker_catches_a_wrong_time_and_work_that_was_left_unfinished(quick, rig):
    load = Load(quick, seed=1)
    office = clerks.Clerks(load, quick.operator.token)
    clerk, alice, journal = office.new(), load.agents["agent00"], stores_of(rig, quick.journal).journal

    def found():
        stored = outcome.read(quick, load.callers)
        return {
            kind
            for kind, _ in (*checker.check_mail(load.history, stored), *clerks.unfinished(office, stored))
        }

    office.to_abandon = [clerk.send(to=[clerk.name], kind="task").answer["id"] for _ in range(clerks.TASKS)]
    journal.run(set_disabled(name=clerk.name, disabled=True))
    assert found() == {"unfinished"}
    journal.run(take_step())
    call = alice.send(to=["agent01"])
    assert found() == set()
    load.history.calls[-1] = replace(call, started=call.started - 60, ended=call.ended - 60)
    assert found() == {"wrong time"}


def test_checker_catches_a_read_after_its_grant_was_revoked(quick):
    load = Load(quick, seed=1)
    alice, bob, eve = list(load.agents.values())[:3]
    path, grant = f"/messages/{alice.send(to=[bob.name]).answer['id']}", f"/permissions/read_inbox/{eve.name}"

    def found():
        return [kind for kind, _ in checker.check_mail(load.history, outcome.read(quick, load.callers))]

    bob.change("grant", "PUT", grant)
    assert eve.ask("get", "GET", path).accepted
    bob.change("revoke", "DELETE", grant)
    assert (eve.ask("get", "GET", path).status, found()) == (404, [])
    quick.journal.client.sadd(f"postroom:readable:{eve.name}", bob.name)
    eve.ask("get", "GET", path)
    eve.ask("list", "GET", "/messages?box=all")
    assert found() == ["leak", "leak"]


def test_checker_catches_mail_that_nobody_sent_and_text_that_changed(scene):
    scene.load.callers[scene.alice.name].send(scene.bob.name, body="outside the history")
    assert scene.found() == {"unsent"}
    sent = scene.alice.send(to=[scene.bob.name]).answer
    scene.redis.setrange(f"postroom:text:{sent['seq']}", 0, "X")
    assert scene.found() == {"unsent", "altered"}
