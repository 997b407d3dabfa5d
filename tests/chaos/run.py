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

from postroom.core.config.home import Home
from tests.chaos import checker, clerks, crew, moves, outcome, reservations, tasks, team
from tests.chaos.agent import OLD
from tests.chaos.history import MOVES, READS
from tests.chaos.load import Load
from tests.chaos.processes import CONFIRM_SECONDS, LEASE_SECONDS
from tests.chaos.schedule import FAULTS, schedule
from tests.support.api import Api
from tests.support.clock import Clock
from tests.support.stack import Stack, eventually

_TRIES = 12
_PROGRESS_SECONDS = 20
# The loaded scripts and their garbage take a quarter of this. The rest holds under 20,000 messages.
_MEMORY_BYTES = 48 * 2**20
# While the views keep up, mail moves at this age. When they lag, it moves to make room.
_MOVE_AFTER_SECONDS = 10
# The sweep is off, so that it cannot mend what `verify` should find.
_SETTINGS = {
    "lease_seconds": LEASE_SECONDS,
    "confirm_seconds": CONFIRM_SECONDS,
    "sweep_seconds": 0,
    "sends_per_minute": 0,
    "loop_limit": 0,
    "unsent_upload_seconds": 30,
    "embedding_threads": 2,
    "journal_max_memory": _MEMORY_BYTES,
    "move_after_days": _MOVE_AFTER_SECONDS / 86400,
}
_CHANGES = ("mark", "grant", "revoke", "retract", "claim", "heartbeat", "release", *MOVES)
# A run that lacks one of these has not put its promise to the test.
_NEEDED = (
    *((action, "200") for action in (*_CHANGES, *READS, "reservations")),
    ("reserve", "201"),
    ("resend", "201"),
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
        self.clock, self.memory_bytes = Clock(folder), _MEMORY_BYTES
        self.database, self.gates = Home(self.stack.home.resolve()).database_file, folder / "gates"
        self.gates.mkdir()
        # How many messages had moved to the database when the agents stopped.
        self.moved = 0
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
            "MOVE_GATES": str(self.gates),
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
        with self._following_the_move(), load.running():
            for number, kind in enumerate(self._kinds, 1):
                # The quota reaches past the fault, which so falls on agents that are working flat out.
                load.quota = max(number * share, len(load.acked) + 30)
                load.await_sends(max(load.quota - share / 2, len(load.acked) + 10))
                self._inject(number, kind)
            load.await_sends(self._sends)
            self.crew.give_no_more()
            for action in ("search", "topic"):
                load.await_mail_from(action)
            load.await_verdicts(_NEEDED, touching=OLD)
            moves.move_most(self)
        self.moved = moves.count_moved(self)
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
        if self.moved < len(self.load.acked) / 2:
            found.append(("untested", f"only {self.moved} messages moved to the database"))
        found += [("untested", f"no {action} of old mail") for action in set(OLD) - set(self.load.touched)]
        self.say(f"checked {len(stored.events)} events, with {len(stored.messages)} messages")
        # The views take long to catch up, and may never do so after a loss.
        if found:
            return found
        count = len(stored.messages) + sum("message" in event for event in stored.aside)
        with self.stack.journal() as journal:
            found += checker.check_views(self.api, journal, count, self.emptied)
        self.say("verified both views")
        verdicts = self.load.history.verdicts()
        return found + [("untested", f"no {' got '.join(pair)}") for pair in _NEEDED if not verdicts[pair]]

    @contextmanager
    def _following_the_move(self):
        """Tells the agents which mail is old."""
        ended = threading.Event()

        def follow():
            while not ended.wait(0.3):
                with suppress(redis.RedisError, OSError, KeyError), self.stack.journal() as journal:
                    self.load.moved_through = int(journal.hget("postroom:meta", "cold") or 0)

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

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
                "\nMoves of tasks",
                *(f"{count:8}  {move}" for move, count in sorted(self.moves.items())),
                "\nRequests for old mail that succeeded",
                *(f"{count:8}  {action}" for action, count in sorted(Counter(self.load.touched).items())),
                f"\n{self.moved} messages had moved to the database when the agents stopped.",
                *(
                    f"{step.capitalize()}: {fired[f'kill {step}']} kills and {fired[f'power cut {step}']} power cuts."
                    for step in moves.STEPS
                ),
                f"\nThe runners were given {len(self.crew.tasks)} tasks.",
                f"The team did {len(self.team.rounds)} rounds.",
                f"\nSeed {self.seed}: {len(self.load.acked)} acknowledged sends, {len(history.calls)} "
                f"requests and {fired.total()} faults in {time.monotonic() - self._started:.0f} s.",
            )
        )
