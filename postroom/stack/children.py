"""One child of the supervisor: what it runs, and how it has fared."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from postroom.stack import processes
from postroom.stack.logs import Log
from postroom.stack.processes import Identity

_DELAYS_SECONDS = (0, 0.5, 1, 2, 4, 5)
# After EX_TEMPFAIL, which says that a download failed: a registry should not be asked every few seconds.
_DOWNLOAD_DELAYS_SECONDS = (1, 5, 15, 30)


@dataclass(frozen=True, kw_only=True)
class Service:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str]
    nice: int = 0
    # Runs to its end, and is not restarted.
    once: bool = False
    # The child, run once, that must have ended first.
    after: str | None = None
    # Its stderr is the user's, to show progress on.
    talks: bool = False
    # The stages that `status` blames while it cannot run.
    stages: Sequence[str] = ()
    # A run this long counts as a recovery.
    steady_seconds: float = 10
    # A pattern for the log line that says why it failed, if that is not the last.
    reason: str = ""
    # Each of these stops the whole stack by raising SetupError.
    before_start: Callable[[], None] = lambda: None
    # It gives True if it has mended the cause.
    after_failure: Callable[[Log], bool | None] = lambda _: None


class Child:
    def __init__(self, service: Service, home: Path) -> None:
        self.service = service
        self.log = Log(home / "logs" / f"{service.name}.log")
        self.identity: Identity | None = None
        self.finished = False
        # Exits since its last steady run, and what the latest one said.
        self.exits = 0
        self.last_exit = ""
        self.due_at = 0.0
        self._home = home
        self._process: subprocess.Popen[bytes] | None = None
        self._started_at = 0.0

    def start(self) -> None:
        self.service.before_start()
        self._started_at = time.monotonic()
        with self.log.open() as log:
            self._process = subprocess.Popen(
                self.service.command,
                env=self.service.environment,
                cwd=self._home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=None if self.service.talks else log,
                # Its own group keeps Ctrl-C from it, so that the stack stops in order. Its own session
                # would too, but Linux shares the CPU between sessions without regard to nice.
                process_group=0,
                umask=0o077,
            )
        self.identity = Identity.of(self._process.pid)
        if self.service.nice:
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PGRP, self._process.pid, self.service.nice)

    def reap(self) -> int | None:
        """Its exit status, once, if it has exited. A paused child has not."""
        if self._process is None or (status := self._process.poll()) is None:
            return None
        # A pool's processes would otherwise go on beside their replacements.
        processes.signal_group(self._process.pid, signal.SIGKILL)
        self._process = self.identity = None
        self.finished = self.service.once
        return status

    def back_off(self, how: str, *, downloading: bool = False) -> float:
        """Note an exit, and give the seconds until the next start."""
        now = time.monotonic()
        if not downloading and now - self._started_at > self.service.steady_seconds:
            self.exits = 0
        delays = _DOWNLOAD_DELAYS_SECONDS if downloading else _DELAYS_SECONDS
        delay = delays[min(self.exits, len(delays) - 1)]
        self.exits += 1
        self.last_exit = f"{self.service.name} {how}"
        self.due_at = now + delay
        return delay
