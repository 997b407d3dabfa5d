"""Recognising and ending processes. Each child leads a process group, which holds its own children."""

import contextlib
import os
import signal
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import psutil

_LINUX_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True, slots=True)
class Identity:
    """One process. Its pid alone may since have gone to another."""

    pid: int
    created: str

    @classmethod
    def of(cls, pid: int) -> "Identity":
        try:
            return cls(pid, _created(psutil.Process(pid)))
        except psutil.NoSuchProcess:
            return cls(pid, "")

    def runs(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            if _created(process) != self.created:
                return False
            # The main thread is a zombie before the others have let go of the process's files and ports.
            return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        except psutil.Error:
            return False


def _created(process: psutil.Process) -> str:
    """The kernel's own record of the start: on Linux the seconds since the boot, and on macOS a date."""
    # The public create_time() moves whenever the clock is set. psutil tells processes apart by this one too.
    started = process._proc.create_time(monotonic=True)  # type: ignore[attr-defined]
    boot = f"{_LINUX_BOOT_ID.read_text().strip()}+" if _LINUX_BOOT_ID.exists() else ""
    return f"{boot}{started:.2f}"


def signal_group(leader: int, number: signal.Signals) -> None:
    # macOS answers EPERM for a group of zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def end(leaders: Collection[Identity], *, grace_seconds: float) -> None:
    """Ask these processes to stop, paused or not, and then kill what is left of their groups."""
    running = [leader for leader in leaders if leader.runs()]

    def gone() -> bool:
        return not any(leader.runs() for leader in running)

    for leader in running:
        with contextlib.suppress(ProcessLookupError):
            os.kill(leader.pid, signal.SIGTERM)
        signal_group(leader.pid, signal.SIGCONT)
    wait_until(gone, seconds=grace_seconds)
    for leader in running:
        signal_group(leader.pid, signal.SIGKILL)
    wait_until(gone, seconds=10)


def wait_until(condition: Callable[[], bool], *, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def end_in_order(children: dict[str, Identity]) -> None:
    """Clients go before the servers, so that they can finish what they hold."""
    servers = {"neo4j", "broker", "journal"}
    end([child for name, child in children.items() if name not in servers], grace_seconds=3)
    end([child for name, child in children.items() if name in servers], grace_seconds=5)
