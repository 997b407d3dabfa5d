"""From a journal that a release wrote to the present format."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from postroom.core.config.settings import Settings
from postroom.core.errors import SetupError
from postroom.core.journal.blocking import Journal
from postroom.core.journal.formats import FORMAT
from postroom.core.journal.scripts import check_journal, migrate_to_2
from postroom.core.journal.upgrade import MIGRATIONS
from postroom.core.pipeline.scripts import run_deadlines
from tests.support.api import refusal
from tests.support.by_hand import lease_timers, stores_of
from tests.support.cli import Cli
from tests.support.paths import FIXTURES
from tests.support.replays import live_state
from tests.support.rig import free_port
from workers import timers

RELEASED = FIXTURES / "format-1"
# The one open task in that journal.
TASK_SEQ = 14
URGENT_SEQ = 27


@pytest.fixture
def old(rig, tmp_path):
    return rig.journal(folder=shutil.copytree(RELEASED / "journal", tmp_path / "journal"))


def everything(journal):
    return {key: journal.client.dump(key) for key in journal.client.scan_iter()}


def test_every_format_after_the_first_has_a_migration():
    assert [one.path for one in MIGRATIONS] == [f"journal/migrate_to_{n}.lua" for n in range(2, FORMAT + 1)]


def test_upgraded_journal_has_the_state_that_a_restore_of_its_export_has(rig, old):
    restored = rig.journal()
    Cli(journal_url=restored.url).ok("restore", RELEASED / "export.jsonl")
    assert live_state(old.client) != live_state(restored.client)
    rig.serve(old)
    assert live_state(old.client) == live_state(restored.client)


def test_upgrade_indexes_important_mail_in_bounded_steps(rig, old):
    # Further urgent notes, each like the fixture's own, so that one step cannot do them all.
    event = old.client.xrange("postroom:journal", URGENT_SEQ, URGENT_SEQ)[0][1]
    fields, more = old.client.hgetall(f"postroom:message:{URGENT_SEQ}"), range(1000, 1700)
    with old.client.pipeline() as writes:
        for seq in more:
            writes.xadd("postroom:journal", event, f"{seq}-0").zadd("postroom:messages", {seq: seq})
            writes.hset(f"postroom:message:{seq}", mapping=fields)
        writes.execute()
    journal = Journal.open(Settings(journal_url=old.url))
    assert [journal.run(migrate_to_2(any_format=True)) for _ in range(2)] == [False, True]

    def indexed(name):
        return [int(seq) for seq in old.client.zrange(f"postroom:important:{name}", 0, -1)]

    assert indexed("coder:urgent") == [URGENT_SEQ, *more]
    # A release and a request for input, but neither of the claims.
    assert indexed("lead:other") == [17, 19]


def test_upgrade_that_was_killed_serves_nothing_and_is_finished_by_the_next_processes(rig, old):
    far = {seq: 10**13 + seq for seq in range(1000, 3500)}
    old.client.zadd("postroom:expiries", far)
    journal = Journal.open(Settings(journal_url=old.url))

    # One step is all that the journal sees of a process that is killed after it.
    assert not journal.run(migrate_to_2(any_format=True))
    old.kill()
    old.start()
    assert (old.client.zcard("postroom:deadlines"), old.client.hget("postroom:meta", "format")) == (
        1000,
        b"2",
    )
    with pytest.raises(SetupError, match="has not been upgraded"):
        Journal.open(Settings(journal_url=old.url)).run(check_journal())

    assert rig.broker
    with ThreadPoolExecutor() as pool:
        assert all(api.ready() for api in pool.map(rig.serve, [old, old]))
    moved = dict(old.client.zrange("postroom:deadlines", 0, -1, withscores=True))
    assert moved.pop(b"expire:%d" % TASK_SEQ)
    assert moved == {b"expire:%d" % seq: at for seq, at in far.items()}
    assert not old.client.exists("postroom:expiries")


def test_task_that_fell_due_under_the_old_release_expires_under_the_new(rig, old):
    old.client.zadd("postroom:expiries", {TASK_SEQ: 1})
    # The old release's relay had already leased its own timer for it.
    old.client.zadd("postroom:running:upkeep", {"expire": 1})
    old.client.hset("postroom:holders:upkeep", "expire", "its-lease")
    rig.serve(old)
    stores = stores_of(rig, old)
    (timer,) = lease_timers(stores, slots=4, lease_ms=60_000)
    timers.run(stores, **timer, action=lambda: stores.journal.run(run_deadlines()))
    assert (timer["name"], old.client.hget(f"postroom:message:{TASK_SEQ}", "task")) == (
        "deadlines",
        b"expired",
    )


def test_running_process_stops_writing_once_a_newer_one_has_begun_to_upgrade(quick, rig):
    alice = quick.agent()
    alice.send("@me")
    quick.journal.client.hset("postroom:meta", mapping={"format": FORMAT + 1, "upgrading": ""})
    before = everything(quick.journal)
    refused = alice.try_send("@me")
    assert refusal(refused) == refusal(alice.request("GET", "/messages")) == (503, "newer_format")
    assert "Upgrade this process" in refused.json()["detail"]
    for command in (["serve"], ["relay"], ["worker", "wake"]):
        process = rig.postroom(*command, journal=quick.journal, port=free_port())
        assert (process.exit_code(), "Upgrade Postroom" in process.log) == (1, True)
    assert (
        "Upgrade Postroom"
        in Cli(journal_url=quick.journal.url).run("restore", RELEASED / "export.jsonl").stderr
    )
    assert everything(quick.journal) == before


def test_producer_stops_if_its_journal_comes_back_in_the_old_format(rig, old):
    api = rig.serve(old)
    old.kill()
    shutil.rmtree(old.folder / "appendonlydir")
    shutil.copytree(RELEASED / "journal/appendonlydir", old.folder / "appendonlydir")
    old.start()
    assert api.process.exit_code() == 1
    assert "Restart this process, which upgrades it" in api.process.log
    assert old.client.hget("postroom:meta", "format") == b"1"


def test_restore_that_is_refused_upgrades_nothing(old):
    before = everything(old)
    assert "already holds" in Cli(journal_url=old.url).run("restore", RELEASED / "export.jsonl").stderr
    assert everything(old) == before
