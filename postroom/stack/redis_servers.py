"""The stack's Redis servers: the journal, which syncs every write, and the broker, which keeps nothing."""

import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from postroom.core.config.home import Home, write_private
from postroom.stack import aof
from postroom.stack.children import Service
from postroom.stack.logs import Log
from postroom.stack.ports import HOST

# Redis will not start under a locale that is named but not installed.
_LOCALE = {"LC_ALL": "C"}


@dataclass(frozen=True, slots=True)
class RedisServer:
    home: Home
    program: Path
    port: int
    password: str = field(default_factory=lambda: secrets.token_hex(24), repr=False)

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@{HOST}:{self.port}/0"

    def as_journal(self, max_memory_bytes: int) -> Service:
        folder = self.home.path / "journal"

        def before_start() -> None:
            folder.mkdir(mode=0o700, exist_ok=True)
            aof.cut_zero_tail(folder)
            self._configure(
                "journal",
                "dir journal",
                "appendonly yes",
                "appendfsync always",
                "no-appendfsync-on-rewrite no",
                "aof-load-truncated no",
                f"maxmemory {max_memory_bytes}",
            )

        def after_failure(log: Log) -> bool:
            if not (mended := aof.cut_torn_tail(folder, log, self.program)):
                aof.refuse_if_damaged(folder, log, self.program)
            return mended

        return Service(
            name="journal",
            command=[str(self.program), "run/journal.conf"],
            environment=os.environ | _LOCALE,
            before_start=before_start,
            after_failure=after_failure,
        )

    def as_broker(self) -> Service:
        return Service(
            name="broker",
            command=[str(self.program), "run/broker.conf"],
            environment=os.environ | _LOCALE,
            before_start=lambda: self._configure("broker", "dir run", "appendonly no"),
        )

    def _configure(self, name: str, *own: str) -> None:
        """Paths are relative to the home, whose own path therefore needs no quoting."""
        shared = (
            f"bind {HOST}",
            f"port {self.port}",
            f"requirepass {self.password}",
            'save ""',
            "maxmemory-policy noeviction",
        )
        write_private(self.home.path / "run" / f"{name}.conf", "\n".join((*shared, *own, "")))
