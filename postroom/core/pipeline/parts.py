"""The parts of a deployment: what each is called, where its log is, and how it is restarted. Light to import."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from postroom.core.pipeline.queues import LOCAL_WORKERS

# The servers that a user may bring, as their settings name them.
SERVERS = ("journal", "broker", "database", "neo4j", "qdrant", "embedding")


@dataclass(frozen=True, slots=True)
class Part:
    name: str
    log: str
    # What to do if it does not answer.
    remedy: str


class Parts(Protocol):
    def part(self, name: str) -> Part: ...

    def worker(self, queue: str) -> Part: ...


class ByHand:
    """Each process was started with its own command, by the user or by something that Postroom does not know."""

    def part(self, name: str) -> Part:
        if name in SERVERS:
            log = f"that of the server in POSTROOM_{name.upper()}_URL"
            remedy = "If it has stopped or hangs, restart it."
            if name == "embedding":
                remedy += (
                    " Until it works, search goes by keywords alone. The vectors then follow by themselves."
                )
            return Part(name, log, remedy)
        command = "postroom " + ("serve" if name == "producer" else name.replace("-", " "))
        return Part(
            name, f"the standard error of `{command}`", f"Start `{command}`, or restart it if it hangs."
        )

    def worker(self, queue: str) -> Part:
        return self.part(f"worker-{queue}")


class Compose(ByHand):
    """A part's name is its service's in compose.yaml."""

    def part(self, name: str) -> Part:
        if name == "embedding":  # compose.yaml has no such service.
            return super().part(name)
        remedy = f"If it has stopped or hangs, run `docker compose restart {name}`."
        return Part(name, f"`docker compose logs {name}`", remedy)


class LocalStack(ByHand):
    """The children of a `postroom up`, as its stack.json lists them now."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def part(self, name: str) -> Part:
        stack = self._stack()
        if name in SERVERS and name not in stack.get("services", ()):
            return super().part(name)
        pid = stack.get("processes", {}).get(name)
        remedy = (
            f"Unless it is starting, end it with `kill -9 {pid}`, and `postroom up` will start another."
            if pid
            else "`postroom up` is about to start it, and prints why if it cannot."
        )
        return Part(name, str(self._home / "logs" / f"{name}.log"), remedy)

    def worker(self, queue: str) -> Part:
        return self.part(next(name for name, served in LOCAL_WORKERS.items() if queue in served))

    def _stack(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self._home / "stack.json").read_bytes()))
        except (OSError, ValueError):
            return {}
