"""A real `postroom up`, for tests and benchmarks to use and to break."""

import contextlib
import fnmatch
import http.client
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import psutil
import redis

T = TypeVar("T")

POSTROOM = [sys.executable, "-P", "-m", "postroom"]
# The deadline for whatever waits on a start of Neo4j or of a worker. On a busy machine one can take minutes.
START_SECONDS = 400


def clean_env(**settings: object) -> dict[str, str]:
    """This process's environment, with no Postroom setting but those given (`lease_seconds=2`)."""
    kept = {name: value for name, value in os.environ.items() if not name.upper().startswith("POSTROOM_")}
    given = {f"POSTROOM_{name.upper()}": str(value) for name, value in settings.items()}
    return kept | {"POSTROOM_ENV_FILE": ""} | given


def eventually(condition: Callable[[], T | None], seconds: float = 30, *, every_seconds: float = 0.05) -> T:
    """The first truthy value of `condition`, or an AssertionError at the deadline."""
    started = time.monotonic()
    while not (value := condition()):
        if (waited := time.monotonic() - started) > seconds:
            raise AssertionError(f"Still {value!r} after {seconds} s: {condition}")
        # Asking costs CPU that the awaited processes need, so a long wait asks less often.
        time.sleep(every_seconds * min(1 + waited / 2, 6))
    return value


def alive(pid: int) -> bool:
    """Whether the process still runs. A zombie does so while it has threads, which hold its files."""
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False


class Stack:
    """Keyword arguments are settings. The API's port is any free one unless `port` is among them."""

    def __init__(self, home: str | os.PathLike[str], **settings: object) -> None:
        self.home = Path(home).absolute()
        self.settings: dict[str, object] = {"port": 0} | settings
        self.process: subprocess.Popen[bytes] | None = None
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        """Run `postroom up`, and return once it accepts mail and has started every child that can start."""
        assert self.process is None or self.process.poll() is not None, "This stack is running."
        self._output.seek(0)
        self._output.truncate()
        self.process = subprocess.Popen(
            [*POSTROOM, "up", "--home", str(self.home)],
            env=clean_env(**self.settings),
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
        )
        try:
            eventually(self._ready, START_SECONDS)
        except BaseException as error:
            self.stop()
            error.add_note(self.output)
            raise
        return self

    def stop(self) -> None:
        """Stop it as a user would, and end whatever a killed supervisor left."""
        if self.process is None:
            return
        if self.process.poll() is None:
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(30)
        if self.process.returncode is None or self.process.returncode < 0:
            subprocess.run([*POSTROOM, "down", "--home", str(self.home)], env=clean_env(), timeout=90)
            self.process.wait(30)

    def kill_all(self) -> None:
        """`kill -9` the supervisor and everything under it."""
        assert self.process is not None
        # Paused first, so that it restarts nothing after the list is made.
        self.process.send_signal(signal.SIGSTOP)
        children = psutil.Process(self.process.pid).children(recursive=True)
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
        self.process.kill()
        self.process.wait()
        eventually(lambda: not any(alive(child.pid) for child in children))

    @property
    def info(self) -> dict[str, Any]:
        described: dict[str, Any] = json.loads((self.home / "stack.json").read_bytes())
        return described

    @property
    def url(self) -> str:
        return str(self.info["url"])

    @property
    def operator_token(self) -> str:
        return (self.home / "operator.token").read_text().strip()

    @property
    def output(self) -> str:
        """What `postroom up` has printed since the last `start`."""
        descriptor = self._output.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def journal(self) -> redis.Redis:
        return redis.Redis.from_url(self.info["journal_url"], protocol=2)

    def log(self, name: str) -> str:
        return (self.home / "logs" / f"{name}.log").read_text("utf-8", errors="replace")

    def pid(self, name: str) -> int:
        """The child's pid, once it has one: the index worker starts after the model is fetched."""
        return int(eventually(lambda: self.info["processes"].get(name), START_SECONDS))

    def kill(self, name: str) -> None:
        """`kill -9` a child, and return once another process has its place, ready or not."""
        killed = self.pid(name)
        os.kill(killed, signal.SIGKILL)
        eventually(lambda: self.info["processes"].get(name, killed) != killed)

    @contextlib.contextmanager
    def paused(self, *names: str) -> Iterator[None]:
        """Hold children, and their own, under SIGSTOP. A name may be a glob, such as "worker-*"."""
        groups = [self.pid(name) for pattern in names for name in self._matching(pattern)]
        try:
            for group in groups:
                os.killpg(group, signal.SIGSTOP)
            eventually(lambda: all(psutil.Process(pid).status() == psutil.STATUS_STOPPED for pid in groups))
            yield
        finally:
            for group in groups:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGCONT)

    @contextlib.contextmanager
    def serving_only(self, *queues: str, **settings: object) -> Iterator[None]:
        """Pause the shared worker, and have another serve only these of its queues."""
        names = ("journal_url", "broker_url", "neo4j_url", "neo4j_user", "neo4j_password")
        env = clean_env(**self.settings | {name: self.info[name] for name in names} | settings)
        with (
            self.paused("worker-shared"),
            (self.home / "logs" / "stand-in.log").open("ab") as log,
            subprocess.Popen([*POSTROOM, "worker", *queues], env=env, stdout=log, stderr=log) as worker,
            redis.Redis.from_url(self.info["broker_url"]) as broker,
        ):
            try:
                keys, beating = [f"postroom:alive:{queue}" for queue in queues], f"-{worker.pid}@"
                eventually(lambda: all(beating in str(broker.hkeys(key)) for key in keys), START_SECONDS)
                yield
            finally:
                worker.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    worker.wait(30)
                worker.kill()

    def _matching(self, pattern: str) -> list[str]:
        names = fnmatch.filter(self.info["services"], pattern)
        assert names, f"No child is named {pattern}."
        return names

    def _ready(self) -> bool:
        assert self.process is not None
        assert self.process.poll() is None, f"`postroom up` exited with {self.process.returncode}."
        # Until then stack.json may be an earlier run's, whose orphaned producer still answers.
        if "Postroom is ready" not in self.output:
            return False
        with contextlib.closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=5)) as api:
            try:
                api.request("GET", "/readyz")
                return api.getresponse().status == 200
            except (OSError, http.client.HTTPException):
                return False
