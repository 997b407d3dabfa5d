"""The coding client whose process runs this hook or proxy. psutil is slow to import, so a hook imports this late."""

import functools
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

import psutil

from postroom.stack import processes

Process = processes.Identity

_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh"}


@dataclass(frozen=True)
class Host:
    process: Process
    command: tuple[str, ...]

    def is_under(self, process: Process | None) -> bool:
        """Whether that is this process, or one of its ancestors."""
        # psutil's parents() compares dates, and stops short if the clock is set meanwhile.
        pid = self.process.pid
        with suppress(psutil.Error):
            while pid:
                if Process.of(pid) == process:
                    return True
                pid = psutil.Process(pid).ppid()
        return False

    @property
    def is_codex(self) -> bool:
        return bool(self.command) and PurePath(self.command[0]).name.startswith("codex")

    @property
    def is_codex_daemon(self) -> bool:
        """It serves all of a user's Codex terminals, and outlives them."""
        return "--managed-daemon" in self.command

    @property
    def is_codex_exec(self) -> bool:
        return self.is_codex and not {"exec", "e", "review"}.isdisjoint(self.command)


@functools.cache
def find() -> Host:
    """The nearest ancestor that is not a shell which was started only to run one command."""
    pid, command = os.getppid(), []
    with suppress(psutil.Error):
        while _only_wraps(command := (process := psutil.Process(pid)).cmdline()):
            pid = process.ppid()
    return Host(Process.of(pid), tuple(command))


def _only_wraps(command: list[str]) -> bool:
    if len(command) < 3 or PurePath(command[0]).name not in _SHELLS:
        return False
    return any(word.startswith("-") and not word.startswith("--") and "c" in word for word in command[1:3])
