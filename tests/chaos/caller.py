"""One agent's connection, and its way of asking. Every request goes into the history."""

import itertools
import random
import time
from datetime import UTC, datetime, timedelta

from tests.chaos.connection import Connection
from tests.chaos.history import Call

WORDS = ("budget", "deploy", "review", "outage", "schema", "release", "invoice", "walrus", "audit", "patch")
_PATIENCE_SECONDS = 180


def soon(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def insist(ask):
    """Only a full journal may refuse it, and that passes."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (call := ask()).accepted:
        assert call.status == 507 and time.monotonic() < deadline, call
    return call


class Caller:
    def __init__(self, load, name, token, seed=0):
        self.name, self.token = name, token
        self.connection = Connection(token)
        self._load = load
        self._random = random.Random(f"{seed}:{name}")

    def ask(self, action, method, path, body=None, *, attempt=1):
        started = time.monotonic()
        answer = self.connection.request(self._load.port, method, path, body)
        call = Call(self.name, action, method, path, body, attempt, started, time.monotonic(), *answer)
        self._load.history.calls.append(call)
        if call.in_doubt or call.status == 507:
            time.sleep(min(0.05 * attempt, 0.4))
        return call

    def change(self, action, method, path, body=None):
        """Ask until the answer is a yes or a no."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for attempt in itertools.count(1):
            if not (call := self.ask(action, method, path, body, attempt=attempt)).in_doubt:
                return call
            if time.monotonic() > deadline or self._load.abandoned:
                raise TimeoutError(f"No yes or no in {attempt} attempts: {call}")
        return None

    def send(self, body=None, **fields):
        """The key ends the body too, so that every copy of the message can be found."""
        key, (subject, word) = self._load.next_key(), self._random.sample(WORDS, 2)
        draft = {"subject": subject, "body": f"{body or word} {key}", "idempotency_key": key, **fields}
        call = self.change("send", "POST", "/messages", draft)
        if call.accepted:
            self._load.announce(self, call.answer, draft)
        return call

    def send_surely(self, **fields):
        """The message's id."""
        return insist(lambda: self.send(**fields)).answer["id"]

    def move(self, task, expected, state, action="move", **fields):
        """The note is unique, and comes back in the move's notice."""
        move = {"state": state, "expected": expected, "note": self._load.next_key(), **fields}
        return self.change(action, "POST", f"/messages/{task}/task", move)

    def claim(self, **fields):
        asked = {"timeout": 0.05, "idempotency_key": self._load.next_key(), **fields}
        return self.change("claim", "POST", "/tasks/claim", asked)

    def heartbeat(self, task, attempt):
        return self.change("heartbeat", "POST", f"/messages/{task}/heartbeat", {"attempt": attempt})

    def reserve(self, *paths, **fields):
        return self.change("reserve", "POST", "/reservations", {"paths": paths, **fields})

    def release(self, reservation):
        return self.change("release", "DELETE", f"/reservations/{reservation}")

    def _others(self, count):
        return self._random.sample([name for name in self._load.agents if name != self.name], count)
