"""Status and the metrics say how much mail lies where, and what keeps it from moving or from being read."""

import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest

from postroom.core.config import database_urls
from postroom.core.pipeline.queues import MOVING, QUEUES
from postroom.core.pipeline.scripts import read_progress
from tests.support.cli import Cli
from tests.support.moving import Moving
from tests.support.postgres import Postgres
from tests.support.stack import eventually

GAUGES = ("journal_messages", "database_messages", "database_moved_through", "database_used_bytes")
AT_ONCE = {"move_after_days": 1e-8}


def status_with_workers(api):
    """As if every worker ran, so that nothing else is at fault."""
    api.stores.health.beat("by-hand", [*QUEUES, "relay"])
    return api.status()


def database_fault(api):
    status = status_with_workers(api)
    assert [fault["part"] for fault in status["faults"]] == ([] if status["ok"] else ["database"])
    assert not status["database"] or status["database"]["ok"] == status["ok"]
    return next(iter(status["faults"]), None)


def gauges(api):
    lines = httpx2.get(f"{api.url}/metrics", trust_env=False).raise_for_status().text.splitlines()
    values = dict(line.removeprefix("postroom_").split() for line in lines if not line.startswith("#"))
    return [float(values[name]) for name in GAUGES if name in values]


def send_and_move(api, agent):
    sent = agent.send("@me")
    api.move()
    return sent


def test_figures_agree_everywhere_and_are_absent_without_a_database(rig):
    api = Moving(rig)
    alice, bob = api.agents("alice", "bob")
    empty = api.status()["database"]["used_bytes"]
    for _ in range(3):
        alice.send(bob, body=os.urandom(20_000).hex())
    task = alice.send(bob, kind="task")
    api.move()
    alice.send(bob)

    status = status_with_workers(api)
    size = status["database"].pop("used_bytes")
    assert status["database"] == {"kind": "sqlite", "ok": True, "messages": 3, "moved_through": task["seq"]}
    assert status["ok"] and status["journal"]["messages"] == 2
    assert 60_000 < size - empty < 200_000
    assert gauges(api) == [2, 3, task["seq"], size]
    api.move()
    # No stage saw that mail before it left.
    assert status_with_workers(api)["stages"]["graph"]["detail"].endswith("backfill starts by itself.")
    shown = Cli(url=api.url, operator_token=api.operator.token).run("status").stdout.splitlines()
    assert shown[1].endswith(" MiB, 1 message")
    assert shown[2] == f"Database (sqlite): ok, moved through seq {api.seq()}, 0 MiB, 4 messages"

    plain = Moving(rig, database_url="")
    assert database_fault(plain) is None and gauges(plain) == []
    assert plain.status()["journal"].keys() == {"id", "seq", "used_bytes", "max_bytes"}
    unnamed = database_fault(Moving(rig, api.journal, database_url=""))
    assert "names none" in unnamed["problem"] and "Set POSTROOM_DATABASE_URL" in unnamed["remedy"]


def test_database_that_is_missing_older_or_newer_is_named_until_the_right_one_is_back(rig, tmp_path):
    api = Moving(rig)
    alice, folder = api.agent(), database_urls.file_of(api.database_url).parent
    first = send_and_move(api, alice)
    shutil.copytree(folder, tmp_path / "older")
    old_version = api.redis.hget("postroom:moving", "version")
    for _ in range(2):
        send_and_move(api, alice)

    folder.rename(tmp_path / "right")
    missing = database_fault(api)
    assert "is missing" in missing["problem"] and "old mail cannot be read" in missing["remedy"]
    assert not folder.exists()
    folder.mkdir()
    database_urls.file_of(api.database_url).touch()
    empty = database_fault(api)
    assert "has none of it" in empty["problem"] and "-wal" in empty["remedy"]
    shutil.rmtree(folder)
    (tmp_path / "older").rename(folder)
    assert f"older copy, which ends at event {first['seq']}" in database_fault(api)["problem"]
    shutil.rmtree(folder)
    shutil.copytree(tmp_path / "right", folder)
    assert database_fault(api) is None

    version = api.redis.hget("postroom:moving", "version")
    api.redis.hset("postroom:moving", "version", old_version)
    assert "the journal is an older copy" in database_fault(api)["problem"]
    api.redis.hset("postroom:moving", "version", version)
    assert database_fault(api) is None


def test_move_that_is_half_done_or_running_is_no_fault(rig):
    api, stopping = Moving(rig), threading.Event()
    alice = api.agent()
    send_and_move(api, alice)
    alice.send("@me")
    for _ in range(2):
        assert api.stores.mover.copy(everything=True)
        assert database_fault(api) is None
    for _ in range(300):
        alice.send("@me")

    def move_by_ones():
        while api.stores.mover.step(everything=True, most=1):
            pass
        stopping.set()

    def watch():
        while not stopping.is_set():
            assert database_fault(api) is None

    with ThreadPoolExecutor(5) as pool:
        watchers = [pool.submit(watch) for _ in range(4)]
        try:
            move_by_ones()
        finally:
            stopping.set()
        for watcher in watchers:
            watcher.result()


def test_postgresql_that_hangs_or_stops_holds_up_neither_status_nor_the_metrics(rig):
    with Postgres() as server:
        api = Moving(rig, database_url=server.url())
        counts = [0, 1, send_and_move(api, api.agent())["seq"]]
        assert gauges(api)[:3] == counts and gauges(api)[3] > 2**20
        with server.paused(), ThreadPoolExecutor(1) as pool:
            started, asking = time.monotonic(), pool.submit(api.status)
            assert gauges(api) == counts and not asking.done()
            database = asking.result()["database"]
            assert (database["ok"], database["messages"], database["used_bytes"]) == (False, 1, None)
            assert time.monotonic() - started < 10
        server.stop()
        assert "restart it. Meanwhile old mail cannot be read" in database_fault(api)["remedy"]
        server.start()
        assert database_fault(api) is None


def settle_stages(api):
    """Mail moves by age only once the views have it."""
    for stage in ("graph", "concepts", "index"):
        api.redis.xgroup_create("postroom:journal", stage, "$")


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="Only Linux can limit another process.")
def test_full_disk_stops_the_move_loses_nothing_and_is_named_until_there_is_room(rig):
    api = Moving(rig)
    alice = api.agent()
    sent = [alice.send("@me", body=os.urandom(20_000).hex()) for _ in range(20)]
    before = [alice.get(one)["body"] for one in sent]
    worker = psutil.Process(rig.postroom("worker", "upkeep", journal=api.journal, **AT_ONCE).popen.pid)
    room = worker.rlimit(psutil.RLIMIT_FSIZE)
    worker.rlimit(psutil.RLIMIT_FSIZE, (200_000, room[1]))
    settle_stages(api)

    fault = eventually(lambda: database_fault(api))
    assert "Old mail cannot move" in fault["problem"] and "disk" in fault["problem"]
    assert "make room" in fault["remedy"] and "worker upkeep" in fault["log"]
    assert gauges(api)[:3] == [20, 0, 0] and api.in_redis() == [one["seq"] for one in sent]

    worker.rlimit(psutil.RLIMIT_FSIZE, room)
    eventually(lambda: not database_fault(api))
    assert gauges(api)[:3] == [0, 20, sent[-1]["seq"]]
    assert [alice.get(one)["body"] for one in sent] == before


def test_worker_that_may_not_move_mail_to_sqlite_is_heard_while_it_runs(rig):
    api = Moving(rig)
    api.agent().send("@me")
    settle_stages(api)
    worker = rig.postroom("worker", "upkeep", journal=api.journal, min_replicas=1, **AT_ONCE)
    assert "POSTROOM_MIN_REPLICAS" in eventually(lambda: database_fault(api))["problem"]
    worker.kill()
    rig.broker.client.delete("postroom:alive:upkeep")
    assert api.stores.health.pulses([MOVING])[MOVING].problem and api.status()["database"]["ok"]


def test_journal_that_fills_says_what_holds_up_the_move(rig):
    api = Moving(rig, webhook_allow="loopback")
    alice, bob = api.agents("alice", "bob")
    # Against this, what the scripts leave behind hardly counts.
    api.redis.setrange("ballast", 60 * 2**20, "x")

    def warnings_at(share, status=status_with_workers):
        api.redis.config_set("maxmemory", int(api.redis.info("memory")["used_memory"] / share))
        return " ".join(one for one in status(api)["warnings"] if one.startswith("The journal is"))

    for _ in range(3):
        alice.send(bob)
    assert warnings_at(0.68) == ""
    rig.broker.client.delete("postroom:alive:upkeep")
    assert "No `upkeep` worker" in warnings_at(0.8, Moving.status)
    assert "worker has POSTROOM_DATABASE_URL" in warnings_at(0.8)
    api.move()
    alice.send(bob)
    for _ in range(3):
        bob.mark(alice.send(bob))
    assert "not keeping up" in warnings_at(0.8)
    api.stores.health.report(MOVING, "The disk is full.")
    assert "cannot move to the database, so mend" in warnings_at(0.8)
    api.stores.health.report(MOVING, None)
    alice.send(bob, kind="task")
    api.move()
    assert "Open tasks and questions" in warnings_at(0.8)
    bob.ok("POST", "/webhooks", {"url": f"{api.url}/nowhere"})
    alice.send(bob)
    api.move()
    assert "wake stage" in warnings_at(0.8)

    # With much room kept for ending open work, mail is refused early, and moves earlier still.
    warnings_at(0.25)
    limit = api.redis.info("memory")["maxmemory"]
    api.redis.hset("postroom:meta", "endings", int(0.52 * limit / 2048))
    progress = api.stores.journal.run(read_progress(stages=()))
    assert 0.6 < progress["used"] / progress["mail_limit"] < 0.75
    assert progress["mail_limit"] - progress["used"] < 0.15 * progress["limit"]
    assert warnings_at(0.25) == ""


def test_no_time_is_promised_for_mail_that_found_the_lines_of_the_index_full(rig):
    api = Moving(rig)
    alice = api.agent()
    first, last = (send_and_move(api, alice)["seq"] for _ in range(2))
    api.redis.hset("postroom:backlog", mapping={"pace_ms": 1000, "pace_chunks": 1})
    assert status_with_workers(api)["stages"]["index"]["seconds_left"] > 0
    api.redis.hset("postroom:gap:vectors", mapping={"after": first - 1, "through": last})
    index = status_with_workers(api)["stages"]["index"]
    assert index["seconds_left"] is None
    assert index["detail"].endswith("until they are embedded: at most 2.")
