"""Status names the part that is at fault, with no mail flowing, and is ok again once it is back."""

import signal
from concurrent.futures import ThreadPoolExecutor

import click
import pytest

from postroom.cli.operations import status as status_command
from postroom.clients import policy
from postroom.core.errors import TryLater
from postroom.core.pipeline.health import Trouble
from tests.support.api import refusal
from tests.support.by_hand import stores_of
from tests.support.qdrant import QdrantStandIn
from tests.support.stack import eventually
from workers import watch


def faults_in(status):
    return {fault["part"]: fault for fault in status["faults"]}


def test_paused_parts_are_named_with_their_logs_and_pids(api, stack, cli):
    alice, paused = api.agent(), {"neo4j", "relay", "worker-index", "flower"}
    api.settle()
    with stack.paused(*paused):
        # With the relay paused, no worker hears of it.
        alice.send("@me")
        assert refusal(alice.request("POST", "/search", {"query": "x"})) == (503, "search_down")
        status = eventually(lambda: faults_in(found := api.status()).keys() == paused and found)
        shown = cli.run("status")
        for name, fault in faults_in(status).items():
            assert fault["log"] == str(stack.home / "logs" / f"{name}.log") and fault["log"] in shown.stdout
            assert f"kill -9 {stack.pid(name)}`" in fault["remedy"] and fault["remedy"] in shown.stdout
    assert (status["ok"], shown.returncode) == (False, 1)
    assert faults_in(status)["worker-index"]["problem"] == "No worker serves the index and search queues."
    graph, index = status["stages"]["graph"], status["stages"]["index"]
    assert "Neo4j has not answered" in graph["detail"] and graph["workers"] == 1
    assert "No index worker" in index["detail"] and (index["ok"], index["lag"]) == (False, 1)
    api.settle()
    assert api.status()["warnings"] == []


def test_producer_that_hangs_is_named_by_the_command(api, stack, monkeypatch):
    monkeypatch.setattr(policy, "STATUS_SECONDS", 0.5)
    monkeypatch.setattr("postroom.cli.options._RETRY_SECONDS", 0)
    with stack.paused("producer"), pytest.raises(TryLater) as raised:
        click.Group(commands=[status_command]).main(
            ["status", "--home", str(stack.home)], standalone_mode=False
        )
    assert f"kill -9 {stack.pid('producer')}`" in raised.value.detail
    assert raised.value.detail.endswith(str(stack.home / "logs/producer.log"))


def test_broker_that_refuses_the_relays_tasks_or_the_producers_password_is_named(quick, rig):
    health, alice = stores_of(rig, quick.journal).health, quick.agent()

    def broker_fault():
        health.beat("a worker", ["wake"])
        return faults_in(quick.status()).get("broker")

    rig.postroom("relay", journal=quick.journal, lease_seconds=1)
    eventually(lambda: "relay" not in faults_in(quick.status()), 60)
    rig.broker.client.execute_command("ACL SETUSER default -lpush")
    alice.send("@me")
    assert "The relay cannot hand out work" in eventually(broker_fault)["problem"]
    rig.broker.client.execute_command("ACL SETUSER default +lpush")
    eventually(lambda: not broker_fault())

    rig.broker.client.config_set("requirepass", "rotated")
    restarted = rig.serve(quick.journal)
    assert restarted.agent().send("@me")
    assert "password" in faults_in(restarted.status())["broker"]["problem"]


def test_broker_that_hangs_or_dies_is_named_and_no_worker_is_blamed(quick, rig):
    for stop in lambda: rig.broker.signal(signal.SIGSTOP), rig.broker.kill:
        stop()
        status = quick.status()
        assert list(faults_in(status)) == ["broker"] and "POSTROOM_BROKER_URL" in status["warnings"][0]
        assert {stage["detail"] for stage in status["stages"].values()} == {"It waits for the broker."}
    rig.broker.start()
    faults = faults_in(quick.status())
    assert "broker" not in faults and "flower" not in faults
    assert "`postroom worker wake`" in faults["worker-wake"]["remedy"]


def test_journal_that_hangs_is_named_sooner_than_a_request_would_give_up(rig):
    api = rig.serve(confirm_seconds=600)
    for stop, problem in (lambda: api.journal.signal(signal.SIGSTOP), "not answered"), (api.journal.kill, ""):
        stop()
        answer = api.operator.request("GET", "/status")
        assert (refusal(answer), answer.json()["ok"]) == ((503, "journal_down"), False)
        (fault,) = answer.json()["faults"]
        assert fault["part"] == "journal" and problem in fault["problem"]
        assert "POSTROOM_JOURNAL_URL" in answer.json()["detail"]
    api.journal.start()
    assert "journal" not in faults_in(api.status())


def test_search_worker_notices_a_qdrant_server_that_hangs_or_fails(quick, rig, monkeypatch):
    with QdrantStandIn() as server, ThreadPoolExecutor(1) as pool:
        probing = watch.Watch("search", stores_of(rig, quick.journal, qdrant_url=server.url))
        assert (probing.look(), probing.trouble) == (None, None)
        monkeypatch.setattr(watch, "_PATIENCE_SECONDS", 0)
        server.running.clear()
        looking = pool.submit(probing.look)
        try:
            eventually(lambda: (found := probing.trouble) and found.server == "qdrant")
            assert probing.trouble.text.startswith("Qdrant has not answered")
        finally:
            server.running.set()
        assert (looking.result(), probing.trouble) == (None, None)
        server.status = 507
        _, error = probing.look()
        assert probing.trouble == Trouble(error.detail, "qdrant")


def test_journal_that_refuses_work_is_not_ok_though_no_part_is_at_fault(api, stack):
    (lead, worker), redis = api.agents("lead", "worker"), stack.journal()
    task = lead.send(worker, kind="task")
    api.settle()
    eventually(lambda: api.status()["ok"])
    redis.eval("collectgarbage()", 0)
    memory = redis.info("memory")
    # Only the reserve is left, so the workers can still write.
    redis.config_set("maxmemory", memory["used_memory"] + memory["used_memory_scripts"] + 2**20)
    try:
        assert refusal(lead.try_send(worker, kind="task")) == (507, "journal_full")
        status = eventually(lambda: not (found := api.status())["faults"] and found)
    finally:
        redis.config_set("maxmemory", memory["maxmemory"])
    assert not status["ok"] and all(stage["ok"] for stage in status["stages"].values())
    assert "sends are refused" in status["warnings"][-1]
    eventually(lambda: api.status()["ok"])
    lead.move(task, "canceled")
