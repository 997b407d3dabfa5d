"""Faults that fall on work of their own, and their checks. Clerks do that work, out of the agents' way."""

import itertools
import os
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import psutil

from tests.chaos.caller import Caller, soon
from tests.chaos.history import History
from tests.support.stack import alive, eventually

PREFIX = "clerk"
# More than one step abandons.
TASKS = 130
# Under the day for which an idempotency key is kept.
_JUMP_SECONDS = 12 * 3600
_SLACK_SECONDS = 3
_LEASE_SECONDS = 2


class Clerks:
    """To a Caller, this stands for the load. So a clerk's calls are in a history of their own."""

    def __init__(self, load, operator_token):
        self.history, self._load = History(), load
        self.operator = Caller(self, "operator", operator_token)
        # The tasks that a request was to abandon when its producer was killed, and those that must expire.
        self.to_abandon, self.to_expire = [], []
        self._names, self.ways = itertools.count(), itertools.cycle(("attach", "disable", "mark"))
        self.jumps = itertools.cycle((_JUMP_SECONDS, -_JUMP_SECONDS))

    def __getattr__(self, name):
        return getattr(self._load, name)

    def announce(self, *_):
        pass

    def new(self, project="default"):
        """A human, so that broadcasts pass it by. A name whose registration got no reply is given up."""
        while True:
            asked = {"name": f"{PREFIX}{next(self._names)}@{project}", "kind": "human"}
            if (call := self.operator.change("register", "POST", "/agents", asked)).accepted:
                return Caller(self, call.answer["name"], call.answer["token"])


def kill_producer_between_steps(run):
    """The request's first script waits at a paused journal while its producer is killed. Nobody asks again."""
    clerks, stack = run.clerks, run.stack
    sender, holder = clerks.new(), clerks.new()
    way = next(clerks.ways)
    tasks = [sender.send_surely(to=[holder.name], kind="task") for _ in range(TASKS)]

    with (
        run.team.held(),
        run.load.held(),
        run.crew.held(),
        stack.journal() as journal,
        ThreadPoolExecutor(1) as pool,
    ):
        # For a clerk with no tasks, the request only has the producer connect, and the journal load the script.
        asker, *request = _abandoning(way, clerks.new(), clerks)
        asker.change(*request)
        asker, *request = _abandoning(way, holder, clerks)
        asker.connection.close()
        producer, before = stack.pid("producer"), _seq(journal)
        with stack.paused("journal"):
            written = _bytes_written(producer)
            asking = pool.submit(asker.ask, *request)
            eventually(lambda: _bytes_written(producer) > written or asking.done(), every_seconds=0.005)
            os.kill(producer, signal.SIGKILL)
            eventually(lambda: not alive(producer))
        asking.result()
        # By its reply, Redis has run whatever was waiting for it.
        journal.ping()
    eventually(lambda: stack.info["processes"].get("producer", producer) != producer)
    entries = clerks.operator.change("journal", "GET", f"/journal?cursor={before}").answer["entries"]
    if fired := any('"steps_begun"' in entry["event"] for entry in entries):
        clerks.to_abandon += tasks
    return fired


def _abandoning(way, holder, clerks):
    """Who asks, and the request, that abandons all of a clerk's tasks."""
    if way == "disable":
        return clerks.operator, way, "POST", f"/agents/{holder.name}/disable"
    if way == "attach":
        return holder, way, "POST", "/attach", {"stale_policy": "abandon", "stale_after_seconds": 0}
    return holder, way, "POST", "/messages/mark", {"through_seq": 10**9, "as": "abandoned"}


def _seq(journal):
    return int(journal.hget("postroom:meta", "seq"))


def _bytes_written(pid):
    return psutil.Process(pid).io_counters().write_chars


def step_clock(run):
    """The clock of the journal and the broker jumps half a day, ahead and back in turn, until mail has that time."""
    clerk, seconds = run.clerks.new(), next(run.clerks.jumps)
    with run.stack.journal() as journal, run.clock.wrong_by(seconds, journal):
        fired = run.load.watch()(lambda call: call.sent and abs(_error(call) - seconds) < 600, 30)
        # Its timer is set by the wrong time, and the checker waits for every job to end.
        run.clerks.operator.change("job", "POST", "/jobs", {"kind": "verify", "view": "graph", "limit": 5})
    while True:
        call = clerk.send(to=[clerk.name], kind="task", expires_at=soon(2))
        if call.accepted:
            run.clerks.to_expire.append(call.answer["id"])
            return fired
        # Only a full journal, or an outage that outlasts the task, excuses a refusal.
        assert call.status == 507 or call.ended - call.started > 1 or call.attempt > 1, call


def outlast_lease(run):
    """The producer is paused for longer than a clerk's lease. The clerk stays silent, so the claim must lapse later."""
    clerk = run.clerks.new()
    task = clerk.send_surely(to=[clerk.name], kind="task", lease_seconds=_LEASE_SECONDS)
    claim = clerk.move(task, "submitted", "working")
    with run.stack.paused("producer"):
        down = time.monotonic()
        time.sleep(_LEASE_SECONDS + 1.5)
        run.load.history.outages.append((down, time.monotonic()))
    return claim.accepted and down - claim.started < _LEASE_SECONDS / 2


def _error(call):
    """How far an acknowledged send's time lies outside its request, in seconds."""
    sent = datetime.fromisoformat(call.answer["sent_at"]).timestamp() - (time.time() - time.monotonic())
    return sent - min(max(sent, call.started), call.ended)


def times(history, outcome):
    """Mail has the true time, except while the clock was wrong."""
    for call in history.of("send"):
        excused = history.clock_was_wrong(call.started, call.ended)
        if call.accepted and not (call.answer["duplicate"] or excused) and abs(_error(call)) > _SLACK_SECONDS:
            yield "wrong time", f"{call} is dated {_error(call):+.0f} s from its request"


def unfinished(clerks, outcome):
    """Each plan has ended, and each task has made the one move that it was due."""
    ids = {event["seq"]: event["message"]["id"] for event in outcome.aside if "message" in event}
    moves = Counter(
        (ids[event["task"]["seq"]], event["task"]["move"]) for event in outcome.aside if "task" in event
    )
    for tasks, move in ((clerks.to_abandon, "abandoned"), (clerks.to_expire, "expired")):
        for task in tasks:
            if (count := moves[task, move]) != 1:
                yield "duplicate" if count else "unfinished", f"{task} was {move} {count} times"
    plans = [(event["seq"], event["steps"]) for event in outcome.aside if "steps" in event]
    for seq in {seq for seq, steps in plans if "plan" in steps} - {steps.get("ended") for _, steps in plans}:
        yield "unfinished", f"the plan of event {seq} has not ended"
