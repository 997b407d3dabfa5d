"""Who is alive, and what is wrong. It lies in the broker, and every key of it expires."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import orjson

from postroom.core.config.settings import Settings
from postroom.core.journal import connections

BEAT_SECONDS = 1
_SILENCE_SECONDS = 5
_PROBLEM_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Trouble:
    """What a worker's probe finds wrong. It goes with the heartbeat, so it is never older than that."""

    text: str
    # None if the fault is the worker's own.
    server: str | None


@dataclass(frozen=True, slots=True)
class Pulse:
    """How many processes have a role, the problem that one last reported, and what their probes find."""

    processes: int
    problem: str | None
    troubles: tuple[Trouble, ...] = ()


def alive_key(prefix: str, role: str) -> str:
    return f"{prefix}alive:{role}"


def problem_key(prefix: str, stage: str) -> str:
    return f"{prefix}problem:{stage}"


class Health:
    def __init__(self, settings: Settings) -> None:
        self.client = connections.connect(settings.require("broker_url"), timeout_seconds=3)
        self._prefix = settings.key_prefix

    def beat(self, process: str, roles: Iterable[str], **troubles: Trouble | None) -> None:
        """`troubles` is by role."""
        with connections.translated("broker"), self.client.pipeline(transaction=False) as pipe:
            for role in roles:
                pipe.hset(alive_key(self._prefix, role), process, orjson.dumps(troubles.get(role)))
                pipe.hexpire(alive_key(self._prefix, role), _SILENCE_SECONDS, process)
            pipe.execute()

    def leave(self, process: str, roles: Iterable[str]) -> None:
        with connections.translated("broker"):
            for role in roles:
                self.client.hdel(alive_key(self._prefix, role), process)

    def report(self, stage: str, problem: str | None) -> None:
        """Say why a stage cannot work, or with None that it can again."""
        with connections.translated("broker"):
            if problem:
                self.client.set(problem_key(self._prefix, stage), problem, ex=_PROBLEM_SECONDS)
            else:
                self.client.delete(problem_key(self._prefix, stage))

    def pulses(self, roles: Iterable[str]) -> dict[str, Pulse]:
        names = list(roles)
        with connections.translated("broker"), self.client.pipeline(transaction=False) as pipe:
            for role in names:
                pipe.hgetall(alive_key(self._prefix, role))
                pipe.get(problem_key(self._prefix, role))
            replies: list[Any] = pipe.execute()
            # What was written before the clock stepped back would otherwise last until it had caught up.
            for role, alive in zip(names, replies[::2], strict=True):
                pipe.expire(problem_key(self._prefix, role), _PROBLEM_SECONDS, lt=True)
                if alive:
                    pipe.hexpire(alive_key(self._prefix, role), _SILENCE_SECONDS, *alive, lt=True)
            pipe.execute()
        return {
            role: Pulse(len(alive), problem and problem.decode(), _troubles(alive.values()))
            for role, alive, problem in zip(names, replies[::2], replies[1::2], strict=True)
        }


def _troubles(beats: Iterable[bytes]) -> tuple[Trouble, ...]:
    # The first release's workers beat with a number, and may still run during an upgrade.
    said = (one for one in map(orjson.loads, beats) if isinstance(one, dict))
    return tuple(Trouble(one["text"], one["server"]) for one in said)
