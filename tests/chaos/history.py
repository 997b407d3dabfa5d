"""Every request of a run and its answer, in the order that they ended."""

import time
from collections import Counter
from dataclasses import dataclass

import orjson

from tests.chaos.connection import NO_REPLY

READS = ("get", "list", "wait", "search", "context", "topic", "board")
MOVES = ("move", "take back", "hand over", "start", "cancel")
_BOARD = ("ready", "stale", "blocked", "scheduled", "held", "failed", "completed")
_LISTS = ("messages", "hits", "ancestors", "replies", "related", "prerequisites", "dependents", *_BOARD)
# An event is dated as its script starts, to the millisecond, and on another clock than a call.
SLACK_SECONDS = 0.05
# A wrong clock is out by far more than this, and no run is as long.
_WRONG_SECONDS = 6 * 3600


@dataclass(frozen=True, slots=True)
class Call:
    agent: str
    action: str
    method: str
    path: str
    body: dict | None
    # 1, or more for a resend.
    attempt: int
    started: float
    ended: float
    status: int
    content: bytes

    @property
    def answer(self):
        return orjson.loads(self.content)

    @property
    def accepted(self):
        return 200 <= self.status < 300

    @property
    def in_doubt(self):
        """Whether the change may or may not have been made."""
        return self.status in (NO_REPLY, 500, 503)

    @property
    def found_no_room(self):
        return self.verdict in ("507 journal_full", "503 journal_busy")

    @property
    def sent(self):
        """Whether it is an acknowledged send. The status alone does not say: a reservation gets 201 too."""
        return self.action == "send" and self.accepted

    @property
    def duplicate(self):
        return self.sent and self.attempt > 1 and self.answer["duplicate"]

    @property
    def target(self):
        """The id in /messages/ID."""
        return self.path.split("/")[2]

    @property
    def mail(self):
        """The messages that the answer to a read shows."""
        if self.accepted and self.action == "claim":
            return [self.answer["task"]] if self.answer["task"] else []
        if not self.accepted or self.action not in READS:
            return []
        answer = self.answer
        return [answer] if self.action == "get" else [m for name in _LISTS for m in answer.get(name, ())]

    @property
    def verdict(self):
        if self.status == NO_REPLY:
            return "no reply"
        if self.accepted:
            return f"{self.status} duplicate" if self.duplicate else str(self.status)
        return f"{self.status} {self.answer['code']}"


class History:
    def __init__(self):
        self.calls = []
        self.faults = []
        # From when to when no producer served, where that is known.
        self.outages = []

    def note_fault(self, kind, started):
        self.faults.append({"fault": kind, "started": started, "ended": time.monotonic()})

    def moment(self, event):
        """When an event was written, on the calls' clock. It is None if the journal's clock was wrong."""
        ago = time.time() - event["at"] / 1000
        moment = time.monotonic() - ago
        return None if abs(ago) > _WRONG_SECONDS or self.clock_was_wrong(moment, moment) else moment

    def clock_was_wrong(self, started, ended):
        stepped = (fault for fault in self.faults if fault["fault"] == "stepped clock")
        return any(fault["started"] <= ended and started <= fault["ended"] for fault in stepped)

    def of(self, *actions):
        return [call for call in self.calls if call.action in actions]

    def verdicts(self):
        return Counter((call.action, call.verdict) for call in self.calls)

    def save(self, path):
        """One JSON object a line: the faults, then the calls."""
        with path.open("wb") as file:
            file.writelines(orjson.dumps(fault) + b"\n" for fault in self.faults)
            file.writelines(orjson.dumps(call, default=orjson.Fragment) + b"\n" for call in self.calls)
