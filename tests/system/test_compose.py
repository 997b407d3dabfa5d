"""The cloud topology: compose.yaml as Compose reads it, and its services run as processes."""

import contextlib
import re
import signal
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import psutil
import pytest
import redis

from postroom.core.config import database_urls, settings
from postroom.core.pipeline.health import Health
from postroom.core.pipeline.queues import QUEUES
from tests.support.api import Caller, refusal
from tests.support.cli import Cli
from tests.support.compose import Compose, Project
from tests.support.neo import Neo
from tests.support.paths import ROOT
from tests.support.stack import START_SECONDS, eventually


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_compose_accepts_the_file_and_refuses_it_without_any_one_secret(project):
    services = project.services()
    pools = {name: service["command"] for name, service in services.items() if name.startswith("worker-")}
    assert pools == {f"worker-{queue}": ["postroom", "worker", queue] for queue in QUEUES}

    assert len(project.secrets) == 6
    for name in project.secrets:
        refused = project.try_config(**{name: ""})
        assert refused.returncode != 0
        assert re.search(f"{name}.*set it in .env", refused.stderr), refused.stderr


def test_only_the_api_and_flower_are_published_and_only_on_loopback(project):
    def published(**variables):
        services = project.services(**variables).items()
        return {
            (name, port["host_ip"], port["published"]) for name, s in services for port in s.get("ports", ())
        }

    flower = ("flower", "127.0.0.1", "5555")
    assert published() == {("producer", "127.0.0.1", "8700"), flower}
    assert published(API_ADDRESS="0.0.0.0", API_PORTS="8700-8703") == {
        ("producer", "0.0.0.0", "8700-8703"),
        flower,
    }


def test_images_are_pinned_and_every_store_has_a_volume(project):
    services = project.services()
    images = {name: service["image"] for name, service in services.items() if "build" not in service}
    assert set(images) == {"journal", "broker", "neo4j", "qdrant"}
    assert all(re.fullmatch(r"[\w/]+:v?\d+\.\d+\.\d+[\w-]*", image) for image in images.values()), images
    assert {name for name in images if "volumes" in services[name]} == set(images) - {"broker"}


def test_database_is_sqlite_on_a_volume_unless_the_example_s_lines_choose_postgresql(project):
    services, users = project.services(), ("producer", "worker-upkeep")
    for service in map(services.get, users):
        [volume] = service["volumes"]
        file = database_urls.file_of(service["environment"]["POSTROOM_DATABASE_URL"])
        assert (volume["source"], volume["target"]) == ("sqlite", str(file.parent))

    example = (ROOT / ".env.example").read_text()
    lines = dict(re.findall(r"^#(COMPOSE_PROFILES|\w*DATABASE\w*)=(.*)", example, re.M))
    services = project.services(**lines | {"DATABASE_PASSWORD": "secret"})
    server = services["database"]
    assert server["environment"] == {"POSTGRES_USER": "postroom", "POSTGRES_PASSWORD": "secret"}
    assert server["volumes"] and "ports" not in server
    urls = {services[name]["environment"]["POSTROOM_DATABASE_URL"] for name in users}
    assert urls == {"postgresql://postroom:secret@database:5432/postroom"}


def test_image_for_an_embedding_server_is_built_without_the_model_or_the_url(project):
    assert not project.services()["worker-index"]["build"]["args"]["EMBEDDING_SERVER"]
    worker = project.services(
        POSTROOM_EMBEDDING_URL="http://me:hunter2@gpu", POSTROOM_EMBEDDING_QUERY_PREFIX='"query: "'
    )["worker-search"]
    assert worker["build"]["args"]["EMBEDDING_SERVER"]
    assert "hunter2" not in str(worker["build"])
    assert worker["environment"]["POSTROOM_EMBEDDING_QUERY_PREFIX"] == "query: "


def test_qdrant_may_open_many_files(project):
    assert project.services()["qdrant"]["ulimits"]["nofile"]["soft"] >= 10_000


def test_power_cut_command_runs_the_check_itself_and_mends_a_cut_file(rig):
    """The image's entrypoint would add options of the server's, at which the check only prints its usage."""
    manual = (ROOT / "docs/operations.md").read_text()
    program, arguments = re.search(r"compose run .*--entrypoint (\S+) journal (.*)", manual).groups()
    journal = rig.journal("--aof-load-truncated", "no")
    journal.client.set("kept", 1)
    journal.kill()
    (file,) = journal.folder.glob("appendonlydir/*.incr.aof")
    file.write_bytes(file.read_bytes() + b"*3\r\n$3\r\nSET\r\n")
    command = [Path(journal.command[0]).with_name(program), *arguments.split()]
    subprocess.run(command, cwd=journal.folder, input=b"y\n", check=True)
    journal.start()
    assert journal.client.keys() == [b"kept"]


def test_settings_in_the_env_file_reach_the_services_and_flower_gets_no_other_secret(project):
    services = project.services(
        POSTROOM_MIN_REPLICAS=1,
        POSTROOM_KEY_PREFIX="other:",
        POSTROOM_RETENTION_DAYS=90,
        POSTROOM_MOVE_AFTER_DAYS=7,
    )
    assert services["producer"]["environment"]["POSTROOM_MIN_REPLICAS"] == "1"
    assert services["producer"]["environment"]["POSTROOM_RETENTION_DAYS"] == "90"
    assert services["worker-upkeep"]["environment"]["POSTROOM_MOVE_AFTER_DAYS"] == "7"
    ours = [service for service in services.values() if "build" in service]
    assert {service["environment"]["POSTROOM_KEY_PREFIX"] for service in ours} == {"other:"}
    held = {name for name, value in project.secrets.items() if value in str(services["flower"])}
    assert held == {"BROKER_PASSWORD", "FLOWER_PASSWORD"}


def test_postroom_accepts_the_example_env_file_with_every_option_on(project, monkeypatch):
    project.services()
    file = project.folder / ".env"
    file.write_text(re.sub(r"^#(?=\w+=)", "", file.read_text(), flags=re.M))
    monkeypatch.setenv("POSTROOM_ENV_FILE", str(file))
    assert settings.load().webhook_allow == "https://hooks.example.com"


def test_mail_starts_without_neo4j_or_qdrant_and_health_checks_tell_who_lives(tmp_path, receiver):
    with Compose(tmp_path, edge=False) as compose:
        producer, relay, searcher = map(compose.up, ("producer", "relay", "worker-search"))
        assert {name for name in compose.services if compose.running(name)} == {
            *("journal", "broker", "producer", "relay", "worker-search")
        }
        ann, bob = compose.api(producer).agents("ann", "bob")
        assert bob.get(ann.send(bob, body="No store is up."))["body"] == "No store is up."
        for container in producer, relay, searcher:
            eventually(container.healthy, 60)
        assert refusal(bob.request("POST", "/search", {"query": "store"}))[0] == 503
        assert refusal(bob.request("POST", "/webhooks", {"url": receiver.url}))[1] == "target_not_allowed"

        api = compose.api(producer)
        status = eventually(lambda: "qdrant" in str((found := api.status())["faults"]) and found)
        absent = {"qdrant", *(f"worker-{queue}" for queue in QUEUES if queue != "search")}
        assert absent <= compose.services.keys()
        assert {(fault["part"], fault["log"]) for fault in status["faults"]} == {
            (name, f"`docker compose logs {name}`") for name in absent
        }

        # The living copy of another container must not vouch for a dead one.
        health = Health(settings.Settings(broker_url=searcher.env["POSTROOM_BROKER_URL"]))
        searcher.kill()

        def found_dead():
            health.beat("search-1@another-container", ["search"])
            return b"No search process" in searcher.try_check().stderr

        eventually(found_dead)
        assert health.pulses(["search"])["search"].processes == 1
        assert searcher.try_check().returncode == 1

        [journal] = compose.containers["journal"]
        with pytest.raises(redis.AuthenticationError):
            redis.Redis("127.0.0.1", journal.port, protocol=2).ping()
        journal.kill()
        assert journal.try_check().returncode != 0
        assert b"503" in producer.try_check().stderr
        journal.start()
        eventually(producer.healthy)
        assert bob.page()["total"] == 1


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    """Every service but two: Edge stands in for `qdrant`, so `worker-index` also does `worker-search`'s work."""
    folder = tmp_path_factory.mktemp("compose")
    with Compose(folder, edge=True, POSTROOM_WEBHOOK_ALLOW="http://127.0.0.1:*") as compose:
        compose.up(
            "neo4j",
            *sorted(compose.services.keys() - {"journal", "broker", "neo4j", "qdrant", "worker-search"}),
        )
        compose.up("producer", "relay", "worker-graph")
        yield compose


def settled(cloud):
    api = cloud.api(cloud.running("producer")[0])
    api.settle(START_SECONDS)
    graph_workers = len(cloud.running("worker-graph"))
    eventually(lambda: api.status()["stages"]["graph"]["workers"] == graph_workers)
    return api


def test_every_service_passes_its_own_health_check(cloud):
    settled(cloud)
    for name in cloud.services.keys() - {"qdrant", "worker-search"}:
        eventually(cloud.running(name)[0].healthy)

    flower = f"http://127.0.0.1:{cloud.running('flower')[0].port}/tasks"
    login = ("operator", cloud.project.secrets["FLOWER_PASSWORD"])
    assert [httpx2.get(flower, auth=auth, trust_env=False).status_code for auth in (None, login)] == [
        401,
        200,
    ]


def test_the_cli_works_inside_a_producer(cloud):
    settled(cloud)
    assert Cli().json("status", **cloud.running("producer")[0].env)["ok"]


def test_the_allow_list_reaches_the_producers_and_the_wake_workers(cloud, receiver):
    ann, bob = settled(cloud).agents("ann", "bob")
    receiver.subscribe(bob)
    sent = ann.send(bob)
    assert eventually(lambda: receiver.wakes)[0].ids == [sent["id"]]


@contextlib.contextmanager
def locked(neo, agent):
    """Hold an agent's node, so that a batch with mail to it stays in its worker's hands."""
    eventually(lambda: neo.run("MATCH (a:Agent {id: $id}) RETURN 1", id=agent.name))
    with neo.driver.session() as session, session.begin_transaction() as transaction:
        transaction.run("MATCH (a:Agent {id: $id}) SET a.held = true", id=agent.name).consume()
        yield
        transaction.rollback()


def blocked_worker(cloud, neo):
    """A graph worker whose transaction waits for a lock, if there is one."""
    query = "SHOW TRANSACTIONS YIELD status, clientAddress WHERE status STARTS WITH 'Blocked' RETURN clientAddress"
    ports = {int(address.rpartition(":")[2]) for [address] in neo.run(query)}
    for worker in cloud.running("worker-graph"):
        if any(link.laddr.port in ports for link in psutil.Process(worker.popen.pid).net_connections()):
            return worker
    return None


class Load:
    """Senders that take turns at the producers, and resend with the same key when one fails."""

    MOST_EACH = 500

    def __init__(self, apis, senders, recipient):
        self.acknowledged, self.broken = {}, 0
        self._apis, self._senders, self._recipient = apis, senders, recipient
        self._stop = threading.Event()

    @contextlib.contextmanager
    def running(self):
        with ThreadPoolExecutor(len(self._senders)) as pool:
            futures = [pool.submit(self._send_many, sender) for sender in self._senders]
            try:
                yield
            finally:
                self._stop.set()
                for future in futures:
                    future.result()

    def await_more(self, count):
        wanted = len(self.acknowledged) + count
        eventually(lambda: len(self.acknowledged) >= wanted)

    def _send_many(self, sender):
        callers = [Caller(api, sender.token) for api in self._apis]
        for _ in range(self.MOST_EACH):
            if self._stop.wait(0.04):
                return
            key = uuid.uuid4().hex
            draft = {"to": self._recipient, "body": f"See #4711 for {key}.", "idempotency_key": key}
            callers.reverse()
            try:
                sent = callers[0].send(**draft)
            except httpx2.TransportError:
                self.broken += 1
                sent = callers[1].send(**draft)
            self.acknowledged[sent["id"]] = draft["body"]


def inbox(agent):
    page = {"next_cursor": None}
    while True:
        page = agent.page(full=True, limit=200, cursor=page["next_cursor"])
        yield from page["messages"]
        if not page["next_cursor"]:
            return


def verify(api, view):
    started = api.operator.request("POST", "/jobs", {"kind": "verify", "view": view})
    assert started.status_code == 202, started.text

    def ended():
        job = api.operator.ok("GET", f"/jobs/{started.json()['id']}")
        return job["state"] != "running" and job

    job = eventually(ended, 90)
    assert job["state"] == "done", job
    return job["receipt"]


def test_killing_a_producer_a_relay_and_a_graph_worker_under_load_loses_nothing(cloud):
    assert [len(cloud.running(name)) for name in ("producer", "relay", "worker-graph")] == [2, 2, 2]
    api, doomed = settled(cloud), cloud.running("producer")[1]
    recipient, *senders = api.agents("recipient", "a", "b", "c", "d")
    load = Load([api, cloud.api(doomed)], senders, recipient)

    with Neo(cloud.neo4j_login()) as neo:
        with load.running():
            load.await_more(60)
            with locked(neo, recipient):
                victims = [eventually(lambda: blocked_worker(cloud, neo)), doomed, cloud.running("relay")[0]]
                for victim in victims:
                    victim.kill()
            load.await_more(100)
        assert [victim.exit_code() for victim in victims] == [-signal.SIGKILL] * 3
        assert load.broken

        stored = [(message["id"], message["body"]) for message in inbox(recipient)]
        assert sorted(stored) == sorted(load.acknowledged.items())
        settled(cloud)
        projected = neo.run("MATCH (m)-[:DELIVERED_TO]->(:Agent {id: $id}) RETURN m.id", id=recipient.name)
        assert sorted(found for [found] in projected) == sorted(load.acknowledged)

    last_id, last_body = load.acknowledged.popitem()
    assert recipient.found(last_body)[0] == last_id
    assert recipient.request("GET", f"/messages/{last_id}/context").status_code == 200
    for view in "graph", "index":
        receipt = verify(api, view)
        assert (receipt["missing"], receipt["extra"], receipt["repaired"]) == ([], [], 0), receipt
        assert receipt["checked"] >= len(stored)


def test_sigterm_lets_a_worker_finish_the_batch_in_hand(cloud):
    api = settled(cloud)
    ann, bob = api.agents("ann", "bob")
    api.settle(START_SECONDS)
    workers = cloud.running("worker-graph")
    with Neo(cloud.neo4j_login()) as neo:
        with locked(neo, bob):
            sent = ann.send(bob)
            busy = eventually(lambda: blocked_worker(cloud, neo))
            for worker in workers:
                worker.popen.terminate()
            # A worker leaves the count once it has taken the signal. No other is left to do its batch.
            eventually(lambda: api.status()["stages"]["graph"]["workers"] == 0)
            assert busy.popen.poll() is None, busy.log
            assert bob.get(sent)["stages"]["graph"] == "pending"
        assert [worker.exit_code() for worker in workers] == [0] * len(workers), busy.log
        assert neo.states(sent) == {bob.name: "unread"}
    assert api.status()["stages"]["graph"]["lag"] == 0
    for worker in workers:
        worker.start()
