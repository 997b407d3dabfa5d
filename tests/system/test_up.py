"""`postroom up` and `down`: the real commands, with real children."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import neo4j
import psutil
import pytest
import redis

from postroom.core.config.home import Home
from postroom.core.config.settings import Settings
from postroom.core.errors import SetupError, WrongJournal
from postroom.core.pipeline.health import Health
from postroom.core.pipeline.queues import LOCAL_WORKERS
from postroom.stack import fetch, journal_only, logs
from tests.support.stack import POSTROOM, START_SECONDS, Stack, alive, clean_env, eventually

NAMES = {"journal", "broker", "neo4j", "producer", "relay", "flower", *LOCAL_WORKERS}


@pytest.fixture(autouse=True)
def no_settings(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in os.environ.keys() - clean_env().keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("POSTROOM_ENV_FILE", "")


@pytest.fixture
def dead_port() -> Iterator[int]:
    """A port of this test's own, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def postroom(command: str, home: Path, *more: str, **settings: object) -> subprocess.CompletedProcess[str]:
    arguments = [*POSTROOM, command, "--home", str(home), *more]
    with subprocess.Popen(
        arguments, env=clean_env(**settings), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            return subprocess.CompletedProcess(arguments, process.wait(60), process.communicate()[0])
        finally:
            process.terminate()


def refusal(home: Path, *more: str, **settings: object) -> str:
    done = postroom("up", home, *more, **{"port": 0} | settings)
    assert done.returncode != 0 and "Traceback" not in done.stdout, done.stdout
    return done.stdout


def call(stack: Stack, method: str, **body: object) -> httpx2.Response | None:
    headers = {"Authorization": f"Bearer {stack.operator_token}"}
    try:
        answer = httpx2.request(
            method, f"{stack.url}/v1/agents", json=body or None, headers=headers, trust_env=False
        )
    except httpx2.TransportError:
        return None
    return answer if answer.is_success else None


def agents(stack: Stack) -> set[str]:
    return {agent["name"] for agent in eventually(lambda: call(stack, "GET")).json()["agents"]}


def graph_answers(stack: Stack) -> bool:
    info = stack.info
    with neo4j.GraphDatabase.driver(
        info["neo4j_url"], auth=(info["neo4j_user"], info["neo4j_password"])
    ) as driver:
        try:
            driver.verify_connectivity()
        except neo4j.exceptions.ServiceUnavailable:
            return False
    return True


def listens_on(pid: int) -> set[str]:
    listeners = (c for c in psutil.Process(pid).net_connections("tcp") if c.status == psutil.CONN_LISTEN)
    return {listener.laddr.ip.removeprefix("::ffff:") for listener in listeners}


def connect(settings: Settings) -> redis.Redis:
    return redis.Redis.from_url(settings.require("journal_url"))


def test_a_stack_is_private_supervised_and_stops_whole(tmp_path: Path) -> None:
    with Stack(tmp_path / "my höme", journal_max_memory="64MiB") as stack:
        assert stack.process is not None
        assert "postroom agent add NAME" in stack.output
        assert call(stack, "POST", name="ada")

        # What a kill leaves if it lands while Neo4j creates its databases.
        store = stack.home / "neo4j/data/databases/system/neostore"
        eventually(store.exists, START_SECONDS)
        with stack.paused("neo4j"):
            store.write_bytes(b"")
            stack.kill("neo4j")

        pids = {name: stack.pid(name) for name in NAMES}
        info = stack.info
        assert info["processes"] == pids
        assert f"in use by `postroom up` (pid {stack.process.pid})" in refusal(stack.home)

        with redis.Redis.from_url(info["journal_url"]) as journal:
            assert journal.config_get("appendfsync", "maxmemory") == {
                "appendfsync": "always",
                "maxmemory": str(64 * 2**20),
            }
        for url in info["journal_url"], info["broker_url"]:
            with pytest.raises(redis.AuthenticationError):
                redis.Redis.from_url(f"redis://127.0.0.1:{urlsplit(url).port}").ping()
        eventually(lambda: graph_answers(stack) and listens_on(pids["flower"]), START_SECONDS)
        eventually(lambda: not (stack.home / "neo4j/data/unfinished").exists())
        assert set().union(*map(listens_on, pids.values())) == {"127.0.0.1"}
        secrets = [stack.operator_token, info["neo4j_password"], info["flower_password"]]
        secrets.append(urlsplit(info["journal_url"]).password)
        commands = " ".join(word for pid in pids.values() for word in psutil.Process(pid).cmdline())
        assert not [secret for secret in secrets if secret in commands + stack.output]
        for name in "stack.json", "operator.token":
            assert (stack.home / name).stat().st_mode & 0o777 == 0o600
        assert psutil.Process(pids["neo4j"]).nice() == 10
        assert psutil.Process(pids["producer"]).nice() == os.nice(0)

        log = stack.home / "logs" / "relay.log"
        os.truncate(log, logs.MAX_BYTES + 1)
        eventually(lambda: log.stat().st_size < logs.MAX_BYTES)

        with stack.paused("relay", "worker-*"):
            stack.kill("journal")
            stack.kill("producer")
            assert agents(stack) == {"ada"}
            assert "journal was ended by signal 9" in stack.output
            now = stack.info
            assert {name for name in NAMES if now["processes"][name] != pids[name]} == {"journal", "producer"}
            assert now | {"processes": pids} == info

            everything = psutil.Process(stack.process.pid).children(recursive=True)
            stack.process.send_signal(signal.SIGINT)
            assert stack.process.wait(30) == 0
        assert not [child for child in everything if alive(child.pid)]
        assert stack.info["processes"] == {}


def test_a_killed_up_is_recovered_in_a_moved_home_but_not_from_a_copy(tmp_path: Path, dead_port: int) -> None:
    with Stack(tmp_path / "first", neo4j_url=f"bolt://127.0.0.1:{dead_port}", neo4j_password="x") as stack:
        assert stack.process is not None
        assert call(stack, "POST", name="ada")
        assert "neo4j" not in stack.info["processes"]
        url, token = stack.url, stack.operator_token
        stack.process.kill()
        stack.process.wait()
        orphans = stack.info["processes"].values()

        copy = shutil.copytree(stack.home, tmp_path / "copy")
        assert "Nothing runs" in postroom("down", copy).stdout
        assert f"Port {urlsplit(url).port} of 127.0.0.1 is taken" in refusal(copy)
        assert all(map(alive, orphans))

        stack.home = stack.home.rename(tmp_path / "moved")
        stack.start()
        assert not any(map(alive, orphans))
        assert (stack.url, stack.operator_token, agents(stack)) == (url, token, {"ada"})

        children = stack.info["processes"].values()
        assert "Stopped" in postroom("down", stack.home).stdout
        assert stack.process.wait(30) == 0
        assert not any(map(alive, children))


def test_down_ends_orphans_but_not_a_process_that_has_taken_over_a_pid(
    tmp_path: Path, dead_port: int
) -> None:
    with (
        Stack(tmp_path / "home", neo4j_url=f"bolt://127.0.0.1:{dead_port}", neo4j_password="x") as stack,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, process_group=0) as bystander,
    ):
        assert stack.process is not None
        stack.process.kill()
        stack.process.wait()
        record = stack.home / "run" / "processes.json"
        written = json.loads(record.read_text())
        orphans = [child["pid"] for child in written["children"].values()]
        written["children"]["gone"] = written["children"]["journal"] | {"pid": bystander.pid}
        record.write_text(json.dumps(written))

        assert "Stopped" in postroom("down", stack.home).stdout
        assert not any(map(alive, orphans))
        assert bystander.poll() is None


def test_mail_goes_on_without_neo4j_but_not_on_another_journal(
    tmp_path: Path, dead_port: int, monkeypatch: pytest.MonkeyPatch
) -> None:
    cache = tmp_path / "cache"
    cache.mkdir()
    (cache / "redis-8").symlink_to(fetch.redis_server(Settings().cache_dir).parent.parent)
    for name, value in ("https_proxy", f"http://127.0.0.1:{dead_port}"), ("no_proxy", ""):
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)

    with Stack(tmp_path / "home", cache_dir=cache) as stack:
        assert stack.process is not None
        health = Health(Settings(broker_url=stack.info["broker_url"]))
        eventually(lambda: stack.output.count("Its log says: Cannot fetch") >= 2, START_SECONDS)
        eventually(
            lambda: "Cannot fetch" in (health.pulses(["graph:cause"])["graph:cause"].problem or ""), 90
        )
        assert call(stack, "POST", name="ada")
        assert alive(stack.pid("worker-index"))

        info = stack.info
        with redis.Redis.from_url(info["journal_url"]) as journal:
            journal.flushall()
        stack.kill("producer")
        assert stack.process.wait(60) != 0
        assert re.search(f"Journal mismatch.*{info['journal_id']}.*empty", stack.output.splitlines()[-1])
        assert not any(map(alive, info["processes"].values()))


def test_a_home_of_another_journal_or_a_newer_format_is_refused_untouched(tmp_path: Path) -> None:
    home, other = Home(tmp_path / "home"), Home(tmp_path / "other")
    with journal_only(home) as settings:
        own_id = settings.require("journal_id")
        assert "in use by another Postroom command" in refusal(home.path)

    def files() -> dict[Path, bytes]:
        kept = (path for path in home.path.rglob("*") if path.parent.name not in ("run", "logs"))
        return {path: path.read_bytes() for path in kept if path.is_file()}

    before = files()
    with journal_only(other) as settings:
        other_id = settings.require("journal_id")
        assert re.search(f"{own_id}.*{other_id}", refusal(home.path, journal_url=settings.journal_url))
    assert files() == before

    saved = (home.path / "journal").rename(tmp_path / "saved")
    with pytest.raises(WrongJournal, match=f"{own_id}.*holds none"), journal_only(home):
        pass
    shutil.copytree(other.path / "journal", home.path / "journal")
    before = files()
    assert re.search(f"{own_id}.*{other_id}", refusal(home.path))
    assert files() == before
    assert [log.name for log in (home.path / "logs").iterdir()] == ["journal.log"]

    shutil.rmtree(home.path / "journal")
    saved.rename(home.path / "journal")
    with journal_only(home) as settings:
        assert settings.journal_id == own_id
    (home.path / "stamp.json").write_text(json.dumps({"format": 99}))
    before = files()
    assert "Upgrade Postroom" in refusal(home.path)
    assert files() == before


def test_a_zero_tail_is_mended_and_other_damage_comes_with_a_mend_that_works(tmp_path: Path) -> None:
    home = Home(tmp_path / "it's my home")
    with journal_only(home) as settings, connect(settings) as journal:
        journal.set("kept", "yes")
    (aof,) = home.path.glob("journal/appendonlydir/*.incr.aof")
    whole = aof.read_bytes()

    for unfinished in b"", b"*3\r\n$3\r\nSET\r\n$4\r\nke":
        aof.write_bytes(whole + unfinished + bytes(100_000))
        with journal_only(home) as settings, connect(settings) as journal:
            assert journal.get("kept") == b"yes"
    assert [cut.read_bytes() for cut in home.path.glob("journal/*.cut-at-*")] == [bytes(100_000)] * 2

    aof.write_bytes(damaged := whole + bytes(100) + b"more\r\n")
    with pytest.raises(SetupError, match="is damaged") as refused, journal_only(home):
        pass
    assert aof.read_bytes() == damaged
    subprocess.run(refused.value.detail.split("`")[1], shell=True, check=True, timeout=30)
    assert [copy.read_bytes() for copy in home.path.glob(f"journal.damaged-*/*/{aof.name}")] == [damaged]
    with journal_only(home) as settings, connect(settings) as journal:
        assert journal.get("kept") == b"yes"


def test_a_warm_cache_needs_no_downloader() -> None:
    cache = Settings().cache_dir
    fetch.neo4j_jars(cache)
    version = subprocess.check_output([fetch.redis_server(cache), "--version"], text=True)
    assert " v=8." in version

    script = (
        "import sys, pathlib; from postroom.stack import fetch; cache = pathlib.Path(sys.argv[1]);"
        "fetch.redis_server(cache); fetch.neo4j_jars(cache); print({'rattler', 'jgo'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, cache], text=True).strip() == "set()"
