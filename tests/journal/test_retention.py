"""Erasing old mail. It is made old by sending it while the clock of its Redis is wrong."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from pydantic import ValidationError

from postroom.core.config.settings import Settings
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.retention import scripts
from postroom.core.retention.run import Run
from postroom.core.retention.shown import Shown
from tests.support import seeding
from tests.support.api import refusal
from tests.support.attachments import download, in_files, send_file, sql, stored_ids
from tests.support.cli import Cli
from tests.support.clock import DAY, Clock, needs_faketime
from tests.support.meter import Meter, metering
from tests.support.moving import Moving, as_in, assert_stores_add_up
from tests.support.replays import live_state
from tests.support.rig import free_port
from tests.support.stack import eventually
from tests.support.timed import LATER

pytestmark = needs_faketime


class Aging(Moving):
    def __init__(self, rig, **settings):
        self.rig, self._clock = rig, Clock(rig.folder)
        with mock.patch.dict(os.environ, self._clock.environment):
            journal = rig.journal()
        super().__init__(rig, journal, **settings)
        self.cli = Cli(url=self.url, operator_token=self.operator.token)

    def days_ago(self, days):
        return self._clock.wrong_by(-days * DAY, self.redis)

    def try_erase(self, days=90, **fields):
        return self.operator.request("POST", "/erase", {"older_than_seconds": days * DAY, **fields})

    def erase(self, days=90):
        """Also checks that a dry run writes nothing, and foretells the real one."""
        before = live_state(self.redis)
        dry = self.try_erase(days).json()
        assert (live_state(self.redis), self.redis.exists("postroom:retention")) == (before, 0)
        real = self.try_erase(days, dry_run=False).json()
        assert (dry.pop("dry_run"), real.pop("dry_run")) == (True, False)
        assert dry.pop("before") <= real.pop("before")
        assert dry == real
        return real

    def purged(self, agent, **messages):
        return {name for name, message in messages.items() if agent.get(message).get("purged")}

    def rewrites(self):
        return self.redis.info("persistence")["aof_rewrites"]

    def round(self):
        """What a producer with the setting logs of its first round, an hour after the last."""
        self.redis.hincrby("postroom:retention", "began_at", -3_600_000)
        process = self.rig.postroom("serve", journal=self.journal, port=free_port(), retention_days=90)
        eventually(lambda: "retention_ran" in process.log)
        process.kill()
        return process.log.partition("retention_ran ")[2].splitlines()[0]

    def in_process(self, action):
        async def run():
            settings = Settings(journal_url=self.journal.url, operator_token=self.operator.token)
            journal = AsyncJournal(settings, self.redis.hget("postroom:meta", "id").decode(), lambda *_: None)
            try:
                return await action(journal)
            finally:
                await journal.close()

        return asyncio.run(run())


def complete(agent, task, note=None):
    agent.move(task, "working")
    agent.move(task, "completed", note=note)


def test_erased_mail_is_in_no_file_and_stays_erased_after_a_restore(rig):
    api = Aging(rig)
    with api.days_ago(100):
        alice, bob = api.agents("alice", "bob")
        moved = alice.send(bob, "Moved", "secret-that-moved")
        forward = bob.send(alice, "See this", forward=moved["id"])
        with_file, file = send_file(alice, bob, b"secret-in-a-file")
        by_hand = alice.send(bob)
        api.operator.retract(by_hand, purge=True)
        assert api.move() == []
        unmoved = alice.send(bob, "Unmoved", "secret-in-redis")
        alice.retract(retracted := alice.send(bob, "Retracted", "secret-taken-back"))
    with api.days_ago(80):
        young = alice.send(bob, "Young", "young-enough")
    secrets = [b"secret-that-moved", b"secret-in-a-file", b"secret-in-redis", b"secret-taken-back"]
    assert all(in_files(api.journal.folder, secret) for secret in secrets)
    rewrites = api.rewrites()

    assert api.erase()["messages"] == 5
    assert api.rewrites() == rewrites + 1
    assert [in_files(api.journal.folder, secret) for secret in secrets] == [[]] * 4
    assert download(bob, with_file, file).is_client_error
    assert api.erase() == {"messages": 0, "bytes": 0, "kept": 0}
    assert api.rewrites() == rewrites + 1

    assert api.move() == []
    assert [in_files(api.journal.folder, secret) for secret in secrets] == [[]] * 4
    twin = api.twin(rig)
    assert_stores_add_up(api, twin)
    for reader in (bob, as_in(twin, bob)):
        assert all(reader.get(one)["purged"] for one in (moved, forward, with_file, unmoved, retracted))
        assert reader.get(young)["body"] == "young-enough"


def test_erased_mail_leaves_the_tables_of_postgresql(rig, postgres):
    api = Aging(rig, database_url=postgres.new_database())
    with api.days_ago(100):
        alice, bob = api.agents("alice", "bob")
        old = alice.send(bob, "Old", "secret-that-moved")
        with_file, _ = send_file(alice, bob, b"secret-in-a-file")
    young = alice.send(bob, "Young", "young-enough")
    assert api.move() == []

    def texts():
        return b"".join(data for (data,) in sql(api.database_url, "SELECT data FROM texts"))

    assert (b"secret-that-moved" in texts(), len(stored_ids(api.database_url))) == (True, 1)
    assert api.erase()["messages"] == 2
    assert (b"secret-that-moved" in texts(), stored_ids(api.database_url)) == (False, set())
    assert api.move() == []
    assert api.purged(bob, old=old, with_file=with_file, young=young) == {"old", "with_file"}
    assert bob.get(young)["body"] == "young-enough"


@pytest.mark.parametrize("moves", [False, True], ids=["no database", "moved"])
def test_open_work_and_what_it_shows_stay_until_it_ends(rig, moves):
    api = Aging(rig) if moves else Aging(rig, database_url="")
    with api.days_ago(100):
        alice, bob = api.agents("alice", "bob")
        old = {
            name: alice.send(bob, name) for name in ("unread", "subject", "forwarded", "shown_by_young_work")
        }
        old["answered"] = alice.send(bob, kind="question")
        old["answer"] = bob.reply(old["answered"])
        old["prerequisite"] = alice.send(bob, kind="task")
        complete(bob, old["prerequisite"], "The result")
        old["task"] = alice.send(bob, kind="task", depends_on=[old["prerequisite"]["id"]])
        bob.move(old["task"], "working", note="On it")
        old["successor"] = alice.send(bob, supersedes=old["task"]["id"])
        old["question"] = bob.reply(old["subject"], kind="question")
        old["set_aside"] = alice.send(bob, kind="question", forward=old["forwarded"]["id"])
        bob.mark(old["set_aside"], "quarantined")
        old["scheduled"] = alice.send(bob, deliver_at=LATER)
    young = alice.send(bob, kind="task", forward=old["shown_by_young_work"]["id"])
    if moves:
        api.move()
    gone = {"unread", "answered", "answer"}

    api.erase()
    assert api.purged(alice, **old) == gone
    assert alice.get(old["prerequisite"])["task"]["result"] == "The result"
    assert alice.get(old["task"])["task"]["history"][-1]["note"] == "On it"

    # The task has only just ended, so it keeps its notices and its successor, but not its prerequisite.
    bob.move(old["task"], "completed")
    alice.reply(old["question"])
    complete(bob, young)
    api.erase()
    gone |= {"prerequisite", "question", "subject", "shown_by_young_work"}
    assert api.purged(alice, **old) == gone
    assert alice.get(old["task"])["task"]["history"][-2]["note"] == "On it"

    with api.days_ago(-91):
        api.erase()
    assert set(old) - api.purged(alice, **old) == {"set_aside", "forwarded", "scheduled"}


def test_age_counts_from_delivery_or_import_and_by_each_events_own_time(rig):
    api = Aging(rig, database_url="")
    alice, bob = api.agents("alice", "bob")
    before_the_clock_went_back = alice.send(bob)
    with api.days_ago(100):
        plain, scheduled = alice.send(bob), alice.send(bob, deliver_at=LATER)
    assert api.fall_due("deliver", scheduled)
    record = {"from": alice.name, "to": bob.name, "subject": "Imported", "sent_at": "2001-01-01T00:00:00Z"}
    api.operator.ok("POST", "/import", {"records": [record]})
    assert len(bob.ids()) == 4

    assert api.erase() == {"messages": 1, "bytes": len("A subject\0"), "kept": 2}
    assert api.purged(bob, plain=plain, scheduled=scheduled, young=before_the_clock_went_back) == {"plain"}


def test_work_that_is_sent_during_a_run_keeps_what_it_shows(rig):
    api = Aging(rig, database_url="")
    with api.days_ago(100):
        alice, bob = api.agents("alice", "bob")
        shown, other = alice.send(bob, body="secret-shown"), alice.send(bob, body="secret-cut-off")

    async def overtaken(journal):
        run = await Run.begin(journal, 90 * DAY * 1000, Shown())
        alice.send(bob, kind="task", forward=shown["id"])
        return [stretch.kept async for stretch in run.walk()]

    assert api.in_process(overtaken) == [[shown["seq"]]]
    assert api.purged(bob, shown=shown, other=other) == {"other"}
    # That run stopped before it cleared the files, and the next has nothing of its own to erase.
    assert in_files(api.journal.folder, b"secret-cut-off")
    assert api.try_erase(dry_run=False).json()["messages"] == 0
    assert not in_files(api.journal.folder, b"secret-cut-off")


def test_much_mail_is_erased_in_bounded_steps_that_wait_for_room(rig):
    with metering():
        api = Aging(rig)
        alice, bob = api.agents("alice", "bob")
        notes = (
            seeding.sent(alice.name, [bob.name], body=body) for body in [""] * 450 + ["x" * 250_000] * 10
        )
        seeding.seed(api.stores.journal, notes)
        api.move()
        with api.days_ago(-91), Meter(api.journal) as meter, ThreadPoolExecutor(1) as pool:
            alice.send(bob)
            # The journal is full, and a move has just made room.
            api.redis.hset("postroom:moving", "at", api.now_ms() + 4000)
            api.redis.config_set("maxmemory", api.redis.info("memory")["used_memory"] // 2)
            erasing = pool.submit(api.erase)
            eventually(lambda: erasing.done() or api.journal.log.count("metered erase_finished") > 1)
            assert api.redis.zcard("postroom:messages") == 1
            api.redis.config_set("maxmemory", 0)
            assert erasing.result() == {
                "messages": 460,
                "bytes": 460 * len("A subject\0") + 2_500_000,
                "kept": 0,
            }
    assert meter.most("erase_finished").commands < 7000
    assert meter.most("erase_finished").bytes < 3_000_000
    assert meter.most("find_finished").commands < 1000


def test_command_is_the_operators_and_erases_only_when_told(rig):
    api = Aging(rig)
    with api.days_ago(100):
        alice, bob = api.agents("alice", "bob")
        old, _ = send_file(alice, bob, b"x" * 5000)
        alice.send(bob, kind="task")
    asked = {"older_than_seconds": 1, "dry_run": False}
    assert refusal(api.agent(overseer=True).request("POST", "/erase", asked)) == (403, "operator_required")
    assert refusal(api.try_erase(0, dry_run=False)) == (422, "invalid_request")
    no_unit = api.cli.run("erase", "--older-than", "90", "--yes")
    assert (no_unit.returncode, "with its unit" in no_unit.stderr) == (2, True)

    said = api.cli.ok("erase", "--older-than", "90d")
    assert said.startswith("Would erase 1 message (5,")
    assert "Leaving 1 message" in said
    assert not bob.get(old).get("purged")
    assert api.cli.ok("erase", "--older-than", "12w", "--yes").startswith("Erased 1 message (5,")
    assert bob.get(old)["purged"]


def test_setting_erases_each_hour_and_comes_back_only_to_what_it_kept(rig):
    with metering():
        api = Aging(rig)
        with api.days_ago(100):
            alice, bob = api.agents("alice", "bob")
            task, note = alice.send(bob, kind="task"), alice.send(bob, body="secret-of-old")
            for _ in range(60):
                alice.send(bob)
        later = alice.send(bob)
        api.move()
        assert not api.redis.exists("postroom:retention")

        assert api.round().startswith("messages=61 ")
        assert api.purged(bob, task=task, note=note, later=later) == {"note"}
        assert not in_files(api.journal.folder, b"secret-of-old")
        assert api.stores.journal.run(scripts.begin_round(every_ms=3_600_000)) is None

        complete(bob, task)
        with Meter(api.journal) as meter:
            assert api.round() == "messages=0 bytes=0 kept=1"
        assert meter.most("find_finished").commands < 30

        with api.days_ago(-91):
            assert api.round().startswith("messages=4 ")
        # The clock has been set back since that round, which must not put off the next.
        assert api.stores.journal.run(scripts.begin_round(every_ms=3_600_000))
    assert api.purged(bob, task=task, later=later) == {"task", "later"}
    assert not api.redis.exists("postroom:retention:kept")


@pytest.mark.parametrize("days", [0, -1, "nan"])
def test_setting_must_be_above_zero(days):
    assert Settings().retention_days is None
    with pytest.raises(ValidationError):
        Settings(retention_days=days)
