"""One run: the load, the faults spread evenly over it, the quiet period and the checks."""

import json
import os
import random
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import httpx2
import redis

from tests.chaos import checker, clerks, crew, outcome, reservations, tasks, team
from tests.chaos.history import MOVES, READS
from tests.chaos.load import Load
from tests.chaos.processes import CONFIRM_SECONDS, LEASE_SECONDS
from tests.chaos.schedule import FAULTS, schedule
from tests.support.api import Api
from tests.support.clock import Clock
from tests.support.stack import Stack, eventually

_TRIES = 12
_PROGRESS_SECONDS = 20
# The sweep is off, so that it cannot mend what `verify` should find.
_SETTINGS = {
    "lease_seconds": LEASE_SECONDS,
    "confirm_seconds": CONFIRM_SECONDS,
    "sweep_seconds": 0,
    "sends_per_minute": 0,
    "loop_limit": 0,
    "unsent_upload_seconds": 30,
    "embedding_threads": 2,
}
_CHANGES = ("mark", "grant", "revoke", "retract", "claim", "heartbeat", "release", *MOVES)
# A run that lacks one of these has not put its promise to the test.
_NEEDED = (
    *((action, "200") for action in (*_CHANGES, *READS, "reservations")),
    ("reserve", "201"),
    ("reserve", "409 reserved"),
    ("move", "409 blocked"),
    ("heartbeat", "409 claim_lost"),
    ("send", "201 duplicate"),
    ("move", "409 unexpected_state"),
    ("get", "404 not_found"),
    ("list", "403 not_granted"),
)
_NEEDED_MOVES = ("lapsed", "taken_back", "handed_over", "started", "unblocked")


class Run:
    def __init__(self, folder, *, seed, sends, faults):
        self.folder, self.seed = folder, seed
        self.random = random.Random(seed)
        self.stack = Stack(folder / "home", **_SETTINGS)
        self.clock = Clock(folder)
        self.api = self.load = self.clerks = self.crew = self.team = None
        self.emptied, self.moves = set(), Counter()
        self._sends, self._kinds = sends, schedule(self.random, faults)
        self._started = time.monotonic()

    def findings(self):
        """Run it all. Unless it is clean, the history is left in the folder."""
        self.say(f"seed {self.seed}: {self._sends} sends and {len(self._kinds)} faults, in {self.folder}")
        found = None
        clocked = {
            "PYTHONPATH": str(Path(__file__).with_name("clocked")),
            "CLOCK_ENVIRONMENT": json.dumps(self.clock.environment),
        }
        try:
            with mock.patch.dict(os.environ, clocked), self.stack:
                self.api = Api(self.stack.url, self.stack.operator_token)
                self.load = Load(self.api, self.seed)
                self.clerks = clerks.Clerks(self.load, self.stack.operator_token)
                self.crew = crew.Crew(self.clerks, self.stack.url, self.folder / "crew")
                self.team = team.Team(self.clerks, random.Random(self.seed))
                with self._reporting():
                    with self.crew.running(), self.team.running():
                        self._work()
                    found = self._check()
            return found
        finally:
            if self.load and found != []:
                self.load.history.save(self.folder / "history.jsonl")
                (self.folder / "up.log").write_text(self.stack.output)

    def broker(self):
        return redis.Redis.from_url(self.stack.info["broker_url"], protocol=2)

    def say(self, text):
        print(f"{time.monotonic() - self._started:7.1f} s  {text}", flush=True)

    def _work(self):
        load, share = self.load, self._sends / len(self._kinds)
        with load.running():
            for number, kind in enumerate(self._kinds, 1):
                # The quota reaches past the fault, which so falls on agents that are working flat out.
                load.quota = max(number * share, len(load.acked) + 30)
                load.await_sends(max(load.quota - share / 2, len(load.acked) + 10))
                self._inject(number, kind)
            load.await_sends(self._sends)
            load.await_verdicts(_NEEDED)
            self.crew.give_no_more()
            for action in ("search", "topic"):
                load.await_mail_from(action)
        self.say(f"the agents have stopped, at {len(load.acked)} acknowledged sends")

    def _inject(self, number, kind):
        started = time.monotonic()
        for _ in range(_TRIES):
            if FAULTS[kind].inject(self):
                self.load.history.note_fault(kind, started)
                return self.say(f"fault {number}: {kind} ({time.monotonic() - started:.1f} s)")
            self.load.await_sends(len(self.load.acked) + 10)
        raise AssertionError(f"The fault `{kind}` did not fire in {_TRIES} tries.")

    def _check(self):
        with suppress(AssertionError), self.stack.journal() as journal:
            eventually(lambda: not journal.exists("postroom:unfinished", "postroom:deadlines"), 120)
        stored = outcome.read(self.api, self.load.callers)
        found = [*checker.check_mail(self.load.history, stored), *clerks.unfinished(self.clerks, stored)]
        found += [*tasks.stranded(stored), *reservations.stranded(stored), *crew.results(self.crew, stored)]
        found += team.results(self.team, stored)
        self.moves = Counter(event["task"]["move"] for event in stored.journal() if "task" in event)
        found += [("untested", f"no task was {move}") for move in _NEEDED_MOVES if not self.moves[move]]
        self.say(f"checked {len(stored.events)} events, with {len(stored.messages)} messages")
        count = len(stored.messages) + sum("message" in event for event in stored.aside)
        found += checker.check_views(self.api, count, self.emptied)
        self.say("verified both views")
        verdicts = self.load.history.verdicts()
        return found + [("untested", f"no {' got '.join(pair)}") for pair in _NEEDED if not verdicts[pair]]

    @contextmanager
    def _reporting(self):
        ended = threading.Event()

        def report():
            while not ended.wait(_PROGRESS_SECONDS):
                lags = "unknown"
                with suppress(AssertionError, httpx2.TransportError):
                    lags = {name: stage["lag"] for name, stage in self.api.status()["stages"].items()}
                self.say(f"{len(self.load.acked)} sends acknowledged; lag {lags}")

        threading.Thread(target=report, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def summary(self):
        history = self.load.history
        fired = Counter(fault["fault"] for fault in history.faults)
        verdicts = sorted(history.verdicts().items())
        return "\n".join(
            (
                "\nFaults",
                *(f"{count:8}  {kind}" for kind, count in sorted(fired.items())),
                "\nAnswers",
                *(f"{count:8}  {action:12} {verdict}" for (action, verdict), count in verdicts),
                "\nMoves",
                *(f"{count:8}  {move}" for move, count in sorted(self.moves.items())),
                f"\nThe runners were given {len(self.crew.tasks)} tasks.",
                f"The team did {len(self.team.rounds)} rounds.",
                f"\nSeed {self.seed}: {len(self.load.acked)} acknowledged sends, {len(history.calls)} "
                f"requests and {fired.total()} faults in {time.monotonic() - self._started:.0f} s.",
            )
        )
