"""Fetching servers into the cache. Downloads come from a Maven repository that each test serves."""

import functools
import hashlib
import http.server
import socket
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from postroom.core.errors import SetupError
from postroom.stack import fetch, jars
from tests.support.stack import POSTROOM, clean_env, eventually


class Repository(http.server.ThreadingHTTPServer):
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.asked: list[str] = []
        self.open = threading.Event()
        self.open.set()
        repository = self

        class Handler(http.server.SimpleHTTPRequestHandler):
            def do_GET(self) -> None:
                if self.path.endswith(".jar"):
                    repository.asked.append(Path(self.path).name)
                repository.open.wait(30)
                super().do_GET()

            def log_message(self, format: str, *args: object) -> None:
                pass

        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=str(folder)))

    def publish(self, name: str, content: bytes) -> jars.Pin:
        path = self.folder / "example" / name / "1" / f"{name}-1.jar"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return jars.Pin(f"example:{name}:1", len(content), hashlib.sha256(content).hexdigest())

    def fetch(self, cache: Path, *pins: jars.Pin) -> Path:
        return fetch.neo4j_jars(cache, pins=pins, repository=f"http://127.0.0.1:{self.server_port}")


@pytest.fixture
def repository(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Repository]:
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Repository(tmp_path / "repository") as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def contents(folder: Path) -> set[bytes]:
    return {path.read_bytes() for path in folder.iterdir()}


def test_a_download_with_the_wrong_sum_is_never_used(repository: Repository, tmp_path: Path) -> None:
    cache = tmp_path / "cache"
    pins = repository.publish("a", b"first"), repository.publish("b", b"second")
    repository.publish("b", b"sec0nd")
    for _ in range(2):
        with pytest.raises(SetupError, match=r"example:b:1 does not have its pinned SHA-256.*NEO4J_URL"):
            repository.fetch(cache, *pins)

    repository.publish("b", b"second")
    assert contents(repository.fetch(cache, *pins)) == {b"first", b"second"}
    assert repository.asked.count("a-1.jar") == 1


def test_only_a_jar_cut_short_in_the_cache_is_fetched_again(repository: Repository, tmp_path: Path) -> None:
    pins = repository.publish("a", b"first"), repository.publish("b", b"second")
    folder = repository.fetch(tmp_path / "cache", *pins)
    repository.asked.clear()
    (folder / pins[1].file_name).write_bytes(b"sec")

    assert contents(repository.fetch(tmp_path / "cache", *pins)) == {b"first", b"second"}
    assert repository.asked == ["b-1.jar"]


def test_two_fetches_at_once_download_once(
    repository: Repository, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    pin = repository.publish("a", b"first")
    repository.open.clear()
    # Not capfd: reading it empties it, which drops what another thread writes at that moment.
    said: list[str] = []
    monkeypatch.setattr(fetch, "say", said.append)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(repository.fetch, tmp_path / "cache", pin)
        eventually(lambda: repository.asked)
        second = pool.submit(repository.fetch, tmp_path / "cache", pin)
        eventually(lambda: "Waiting for another Postroom" in "".join(said))
        repository.open.set()
    assert contents(first.result()) == contents(second.result()) == {b"first"}
    assert repository.asked == ["a-1.jar"]


def test_an_installed_java_is_used_only_if_neo4j_supports_it(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    def install(folder: Path, version: str) -> Path:
        (folder / "bin").mkdir(parents=True, exist_ok=True)
        (folder / "bin/java").write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")
        (folder / "bin/java").chmod(0o755)
        return folder / "bin/java"

    cached = install(tmp_path / "java-21/lib/jvm", "21.0.1")
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "named"))
    monkeypatch.setenv("PATH", str(tmp_path / "path/bin"))
    named, on_path = install(tmp_path / "named", "21.0.4"), install(tmp_path / "path", "17.0.9")
    assert fetch.java(tmp_path) == named
    install(tmp_path / "named", "1.8.0_412")
    assert fetch.java(tmp_path) == on_path
    install(tmp_path / "path", "25")
    assert fetch.java(tmp_path) == cached


def test_up_without_a_network_or_a_cache_says_what_it_lacks(tmp_path: Path) -> None:
    with socket.socket() as dead_proxy:
        dead_proxy.bind(("127.0.0.1", 0))
        offline = {"HTTPS_PROXY": f"http://127.0.0.1:{dead_proxy.getsockname()[1]}", "NO_PROXY": ""}
        env = clean_env(cache_dir=tmp_path / "cache") | offline | {k.lower(): v for k, v in offline.items()}
        done = subprocess.run(
            [*POSTROOM, "up", "--home", tmp_path / "home", "--port", "0"],
            env=env,
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode != 0
    assert "Cannot fetch Redis 8" in done.stderr
    assert "POSTROOM_JOURNAL_URL" in done.stderr
    assert not (tmp_path / "cache/redis-8").exists()
