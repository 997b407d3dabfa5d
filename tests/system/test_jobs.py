"""These tests wipe and rebuild the views, so they have a stack of their own."""

import functools
import os
import shutil
import signal
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import redis

from graph import extracted, projection, schema
from graph.spellings import Spelling
from graph.store import Graph
from postroom.core.config.settings import Settings
from postroom.core.journal.blocking import Journal
from postroom.core.mailbox import stored
from postroom.core.pipeline.health import alive_key
from postroom.core.pipeline.queues import LOCAL_WORKERS
from search.fetch import fetch
from search.index import Index
from tests.support.api import Api, ids
from tests.support.stack import START_SECONDS, Stack, alive, eventually
from workers.index_view import document


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(
        tmp_path_factory.mktemp("jobs"), lease_seconds=2, sweep_seconds=0, sends_per_minute=0
    ) as running:
        yield running


@pytest.fixture(scope="module")
def api(stack):
    made = Api(stack.url, stack.operator_token)
    made.settle(START_SECONDS)
    return made


def without_index_worker(stack, action):
    """Run `action` on the index's folder while no worker holds it, then let a new worker start."""
    stack.process.send_signal(signal.SIGSTOP)
    try:
        pid = stack.pid("worker-index")
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: not alive(pid))
        action(stack.home / "index")
    finally:
        stack.process.send_signal(signal.SIGCONT)
    eventually(lambda: stack.info["processes"].get("worker-index", pid) != pid)
    # The killed worker's heartbeat outlives it, so `status` cannot tell when the new one serves.
    with redis.Redis.from_url(stack.info["broker_url"]) as broker:
        beating = functools.partial(broker.hkeys, alive_key("postroom:", "search"))
        eventually(lambda: f"-{stack.pid('worker-index')}@" in str(beating()), START_SECONDS)


def test_verify_names_what_is_missing_or_extra_and_repair_mends_it(api, neo, stack, cli):
    alice, bob = api.agents("alice", "bob")
    sent, other = alice.send(bob, "Ok", "Walrus notes in a/b/c.py"), alice.send(bob)
    api.settle()
    assert api.faults() == []
    neo.run("MATCH (:Message {id: $id})-[r:SENT_TO|TAGGED_CONCEPT]->() DELETE r", id=sent["id"])
    neo.run("MATCH (m:Message {id: $id})-[:SENT_BY]->(a) CREATE (m)-[:SENT_BY]->(a)", id=other["id"])
    neo.run("CREATE (:Message {id: 'MESSAGE:stray'})")

    def damage(folder):
        journal = Journal.open(Settings(journal_url=stack.info["journal_url"]))
        index = Index.open(Settings(index_dir=folder))
        index.remove([point.id for point in index.scan(None, 1000)[0] if point.message_id == sent["id"]])
        (real,) = stored.load(journal, [other["seq"]], full=True)
        index.write([replace(document(real), id=f"MESSAGE:{uuid.uuid4()}", seq=10**6)])
        index.close()

    without_index_worker(stack, damage)
    receipt = api.job("verify")
    assert [(one["view"], one["message_id"]) for one in receipt["missing"]] == [
        ("graph", sent["id"]),
        ("graph", sent["id"]),
        ("index", sent["id"]),
    ]
    assert f"[:SENT_TO]->(Agent '{bob.name}')" in receipt["missing"][0]["what"]
    assert [one["view"] for one in receipt["extra"]] == ["graph"] * 3 + ["index"]
    assert {other["id"], "MESSAGE:stray"} <= {one["message_id"] for one in receipt["extra"]}
    assert (receipt["repaired"], bob.get(sent)["subject"]) == (0, "Ok")
    assert cli.run("verify", "graph").returncode == 1
    assert cli.json("verify", "--repair")["receipt"]["repaired"] == 5
    assert api.faults() == []
    assert bob.found("walrus")[0] == sent["id"]


def test_rebuild_keeps_states_and_wakes_nobody_while_mail_flows(api, neo, stack, receiver):
    lead, worker, other = api.agents("lead", "worker", "other")
    receiver.subscribe(worker)
    read, task, last = lead.send(worker, "Ok", "See #5"), lead.send(worker, kind="task"), lead.send(worker)
    worker.mark(read, "done")
    worker.move(task, "working")
    api.settle()
    eventually(lambda: any(last["id"] in wake.ids for wake in receiver.wakes))
    before, wakes = neo.dump(), len(receiver.wakes)
    shared_worker = stack.pid("worker-shared")
    neo.run("MATCH (s:Postroom) SET s.journal_id = 'another'")
    eventually(lambda: "Journal mismatch" in api.status()["stages"]["graph"]["detail"])
    api.job("rebuild")
    api.settle()
    assert stack.pid("worker-shared") == shared_worker
    assert [row for row in neo.dump() if "Postroom" not in row] == [
        row for row in before if "Postroom" not in row
    ]

    with ThreadPoolExecutor(1) as pool:
        rebuilding = pool.submit(api.job, "rebuild")
        for _ in range(60):
            lead.send(other, "Ok", "During #6")
        rebuilding.result()
    api.settle()
    assert api.faults() == []
    assert (neo.states(read), len(receiver.wakes)) == ({worker.name: "done"}, wakes)


def test_views_that_come_back_empty_or_old_are_noticed_and_mended(api, neo, stack, tmp_path):
    alice = api.agent()
    api.settle()
    without_index_worker(stack, lambda folder: shutil.copytree(folder, tmp_path / "old"))
    sent = alice.send("@me", "Giraffe")
    api.settle()

    def roll_back(folder):
        shutil.rmtree(folder)
        shutil.copytree(tmp_path / "old", folder)

    without_index_worker(stack, roll_back)
    neo.run("MATCH (n) DETACH DELETE n")
    eventually(lambda: ("SENT_TO", alice.name) in neo.edges(sent))
    api.settle()
    eventually(lambda: alice.found("giraffe") == [sent["id"]] and alice.search("x")["complete"])
    assert "view_behind view=index" in stack.log("worker-index")
    eventually(lambda: all(job["state"] == "done" for job in api.operator.ok("GET", "/jobs")["jobs"]))
    assert api.faults() == []


def test_emptied_graph_gets_back_the_topics_of_mail_that_only_the_concept_stage_had_reached(api, neo, stack):
    alice = api.agent()
    api.settle()
    before = len(api.operator.ok("GET", "/jobs")["jobs"])
    with stack.serving_only("concepts", "upkeep"):
        sent = alice.send("@me", "Ok", "See #77")
        eventually(lambda: api.status()["stages"]["concepts"]["lag"] == 0)
        assert (topics := neo.edges(sent, extracted=True))
        neo.run("MATCH (n) DETACH DELETE n")
        api.finish(eventually(lambda: api.operator.ok("GET", "/jobs")["jobs"][: -before or None])[0])
    api.settle()
    assert neo.edges(sent, extracted=True) == topics


def test_workers_that_make_the_schema_at_once_all_succeed(api, neo, stack):
    api.settle()
    graphs = [Graph(Settings(**neo.settings)) for _ in range(4)]
    stamps, together = [graph.checkpoint() for graph in graphs], threading.Barrier(len(graphs))

    def start(graph, stamp):
        together.wait()
        graph.set_checkpoint(stamp)
        graph.close()

    for edge in schema.TOPIC_EDGES.values():
        neo.run(f"DROP INDEX postroom_{edge.lower()}")
    with ThreadPoolExecutor(len(graphs)) as pool:
        list(pool.map(start, graphs, stamps))
    assert len(neo.run("SHOW INDEXES YIELD name WHERE name STARTS WITH 'postroom_'")) == len(
        schema.STATEMENTS
    )


def test_event_that_can_never_be_projected_is_parked_alone_and_can_be_retried(api, neo, stack, cli):
    alice = api.agent()
    with stack.paused("relay"):
        before, poison, after = (alice.send("@me", "Ok", "text") for _ in range(3))
        stack.journal().setrange(f"postroom:text:{poison['seq']}", 3, "T")
    eventually(lambda: [api.status()["stages"][stage]["dead"] for stage in ("index", "concepts")] == [1, 1])
    assert not api.status()["ok"]
    eventually(
        lambda: (
            [alice.get(m)["stages"]["index"] for m in (before, poison, after)] == ["done", "failed", "done"]
        )
    )
    assert f"{poison['id']}  The text of {poison['id']}" in cli.ok("dead", "list")
    assert 'postroom_dead_letters{stage="index"} 1.0' in api.http.get("/metrics").text
    assert [(one["view"], one["seq"]) for one in api.faults()] == [("journal", poison["seq"])]
    stack.journal().setrange(f"postroom:text:{poison['seq']}", 3, "t")
    assert cli.json("dead", "retry") == {"count": 2}
    api.settle()
    assert alice.get(poison)["stages"] == {"graph": "done", "index": "done"}


def test_late_write_of_a_worker_paused_past_its_lease_undoes_nothing(api, neo, stack, rig):
    alice, bob = api.agents("alice", "bob")
    api.settle()
    with neo.driver.session() as session, session.begin_transaction() as holding:
        # The worker reads the message, then waits for this lock with its write not yet committed.
        holding.run("MERGE (t:Thread {id: 'late'}) SET t.held = true").consume()
        sent = alice.send(bob, "Secret subject", thread="late")
        eventually(
            lambda: neo.run("SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked' RETURN 1")
        )
        os.kill(late := stack.pid("worker-shared"), signal.SIGSTOP)
        holding.rollback()
    try:
        # Its transaction is ended, as a timeout would. On waking it retries with what it had read.
        for (id_,) in neo.run(
            "SHOW TRANSACTIONS YIELD transactionId, activeLockCount AS n, currentQuery AS query "
            "WHERE n > 0 AND NOT query STARTS WITH 'SHOW' RETURN transactionId"
        ):
            neo.run("TERMINATE TRANSACTION $id", id=id_)
        bob.mark(sent, "done")
        alice.retract(sent)
        shared = {name: stack.info[name] for name in ("journal_url", "broker_url")} | neo.settings
        queues = LOCAL_WORKERS["worker-shared"]
        rig.postroom("worker", *queues, journal=SimpleNamespace(url=None), lease_seconds=2, **shared)
        api.settle()
    finally:
        os.kill(late, signal.SIGCONT)
    eventually(lambda: api.status()["stages"]["graph"]["workers"] == 2)
    api.settle()
    assert (neo.states(sent), api.faults("graph")) == ({bob.name: "done"}, [])


def test_hung_neo4j_delays_no_wake_and_no_deadline(api, stack, receiver):
    lead, worker = api.agents("lead", "worker")
    receiver.subscribe(lead)
    # An earlier test's second worker counts, and doubles the slots, until its heartbeat has lapsed.
    eventually(lambda: api.status()["stages"]["graph"]["workers"] == 1)
    api.settle()
    journal = stack.journal()

    def leases(stage):
        """What waits for a retry, or has lapsed, is held by no worker."""
        pending = journal.xpending_range("postroom:journal", stage, "-", "+", 1000)
        live = {one["consumer"] for one in pending if one["time_since_delivered"] < 2000}
        return [name for name in live if not name.endswith((b"retry", b"outage"))]

    def every_slot_waits():
        """More may wait than one worker has slots, since the relay counts the workers only once a second."""
        timers = set(journal.zrange("postroom:running:upkeep", 0, -1)) - {b"deadlines", b"steps"}
        return len(timers) >= 4 and all(len(leases(stage)) >= 2 for stage in ("graph", "concepts"))

    with stack.paused("neo4j"):
        journal.zadd("postroom:due:upkeep", {"sweep": 0})
        verify = {"kind": "verify", "view": "graph"}
        with stack.paused("relay"):
            jobs = [api.operator.ok("POST", "/jobs", verify | {"limit": limit}) for limit in range(1, 25)]
        # A job's first step does not ask Neo4j, so only from its second on does it keep a slot.
        eventually(lambda: all(int(journal.hget(f"postroom:job:{job['id']}", "step")) for job in jobs), 120)
        eventually(lambda: worker.send("@me") and every_slot_waits())
        waiting = set(journal.zrange("postroom:due:upkeep", 0, -1))
        soon = datetime.now(UTC) + timedelta(seconds=1)
        task = lead.send(worker, kind="task", expires_at=soon.isoformat())
        (notice,) = lead.wait(30, in_reply_to=task["id"])
        eventually(lambda: any(notice["id"] in wake.ids for wake in receiver.wakes))
        # Jobs that were in line before the deadline was set are still there: it waited for none of their slots.
        still = journal.zrangebyscore("postroom:due:upkeep", 0, soon.timestamp() * 1000 - 1000)
        assert (notice["notice"], bool(waiting & set(still))) == ("expired", True)
    for job in jobs:
        api.finish(job)
    api.settle()


def test_older_version_of_a_message_changes_nothing_in_the_graph(api, neo, stack):
    alice, bob = api.agents("alice", "bob")
    sent = alice.send(bob, "Secret subject", "In a/b/secret.py")
    journal, graph = (
        Journal.open(Settings(journal_url=stack.info["journal_url"])),
        Graph(Settings(**neo.settings)),
    )
    (old,) = stored.load(journal, [sent["seq"]], full=True)
    bob.mark(sent, "done")
    alice.retract(sent)
    api.settle()
    before = neo.dump()
    projection.write_messages(graph, [old])
    extracted.write(graph, [old], {old.id: extracted.edges_of(old, [Spelling("file", "a/b/secret.py")])})
    graph.close()
    assert neo.dump() == before
    assert "secret" not in str(before).lower()


def test_changed_model_makes_a_new_collection_and_a_backfill_that_survives_a_kill(rig, tmp_path):
    api = rig.serve(sends_per_minute=0)
    common = {"journal": api.journal, "lease_seconds": 1, "index_dir": tmp_path / "index"}
    rig.postroom("relay", sweep_seconds=0, **common)
    worker, alice = rig.postroom("worker", "index", **common), api.agent()
    sent = [alice.send("@me", f"Report {n}", f"Finding number {n} of the audit. " * 100) for n in range(40)]
    eventually(lambda: api.status()["stages"]["index"]["lag"] == 0, 90)
    worker.kill()

    shutil.copytree(fetch(Settings()), tmp_path / "model")
    worker = rig.postroom("worker", "index", embedding_model=tmp_path / "model", **common)
    (job,) = eventually(lambda: api.operator.ok("GET", "/jobs")["jobs"])
    eventually(lambda: api.operator.ok("GET", f"/jobs/{job['id']}")["progress"])
    worker.kill()
    assert api.operator.ok("POST", "/jobs", {"kind": "backfill"})["id"] == job["id"]
    worker.start()
    receipt = api.finish(job)
    assert (receipt["embedded"] + receipt["skipped"], receipt["failed"], receipt["remaining"]) == (40, 0, 0)
    assert set(alice.found("audit", limit=200)) == set(ids(sent))
    assert len([path for path in (tmp_path / "index").iterdir() if path.is_dir()]) == 2


def test_sweep_mends_a_lost_edge_by_itself(api, neo, stack, rig):
    alice = api.agent()
    sent = alice.send("@me")
    api.settle()
    neo.run("MATCH (:Message {id: $id})-[r:SENT_BY]->() DELETE r", id=sent["id"])
    shared = {name: stack.info[name] for name in ("journal_url", "broker_url")}
    rig.postroom("relay", journal=SimpleNamespace(url=None), lease_seconds=2, sweep_seconds=0.5, **shared)
    eventually(lambda: "postroom_sweep_repairs_total 1.0" in api.http.get("/metrics").text)
    assert ("SENT_BY", alice.name) in neo.edges(sent)
