"""What a claim costs among many open tasks, and how soon a lapsed lease or a due message is acted on."""

import json
import random
import statistics
import time
import uuid
from datetime import datetime
from functools import partial

from bench import load
from bench.report import compare, figure
from tests.support.rig import Rig
from tests.support.stack import eventually

_ROUND_TASKS = 50
# The deadlines of one measure fall at random within this window, in seconds from when each is set.
_DEADLINES, _WINDOW = 200, (5, 35)
_HOUR = 3600
_random = random.Random(1)


class Office:
    """One worker's open tasks. The oldest three tenths, which a claim must pass, are held, blocked or scheduled."""

    def __init__(self, rig, count):
        self.api = api = rig.serve(sends_per_minute=10**9)
        self.lead, self.guest, self.worker, self.reader = api.agents("lead", "guest", "worker", "reader")
        tenth, first = count // 10, self.lead.send(self.worker, kind="task")
        self._offer(self.lead, tenth - 1)
        load.flood(api.url, [self._claim()] * tenth)
        held = self.worker.page(task_state="working", limit=200)["messages"]
        load.flood(api.url, [self._task(self.lead, depends_on=[held[n % 200]["id"]]) for n in range(tenth)])
        self._offer(self.lead, tenth, deliver_at=load.time_in(_HOUR))
        self._offer(self.lead, count - 3 * tenth)
        assert self.worker.get(first)["task"]["state"] == "working"
        assert api.seq() >= count + tenth

    def claim_p50(self, sender, **fields):
        return statistics.median(claim for claim, _ in self._work(sender, fields))

    def claim_and_complete_p50(self, **fields):
        return statistics.median(map(sum, self._work(self.lead, fields)))

    def send_p50(self, *, keyed=False):
        sends = [load.send(self.lead, self.reader.name, **_key(keyed)) for _ in range(_ROUND_TASKS)]
        return load.p50(self.api.url, sends)

    def _work(self, sender, fields):
        """The seconds of each claim and its completion. As many tasks are sent first, so the count holds."""
        self._offer(sender, _ROUND_TASKS)
        spans = []
        with load.Connection(self.api.url) as connection:
            for _ in range(_ROUND_TASKS):
                claiming, claimed = _timed(connection, self._claim(**fields))
                assert claimed["task"]["from"] == sender.name
                path = f"/v1/messages/{claimed['task']['id']}/task"
                move = {"state": "completed", "note": load.prose(load.BODY_BYTES)}
                completing, moved = _timed(connection, load.request("POST", path, self.worker.token, move))
                assert moved["state"] == "completed"
                spans.append((claiming, completing))
        return spans

    def _offer(self, sender, count, **fields):
        load.flood(self.api.url, (self._task(sender, **fields) for _ in range(count)))

    def _task(self, sender, **fields):
        return load.send(sender, self.worker.name, kind="task", **fields)

    def _claim(self, *, keyed=False, **fields):
        body = {"timeout": 0, **_key(keyed), **fields}
        return load.request("POST", "/v1/tasks/claim", self.worker.token, body)


def run(folder):
    with Rig(folder) as rig:
        small, large = Office(rig, 10_000), Office(rig, 100_000)
        for name, measure in (
            ("A claim", lambda office: office.claim_p50(office.lead)),
            (
                "A claim `from` the newest sender",
                lambda office: office.claim_p50(office.guest, **{"from": [office.guest.name]}),
            ),
        ):
            name += " at 100,000 open tasks, to 10,000"
            compare(name, partial(measure, large), partial(measure, small), at_most=1.3, brief=True)
        name = "Claim and complete, to a send"
        compare(name, small.claim_and_complete_p50, small.send_p50, at_most=3, brief=True)
        compare(
            "The same with a lease, and an idempotency key on both sides",
            partial(small.claim_and_complete_p50, lease_seconds=_HOUR, keyed=True),
            partial(small.send_p50, keyed=True),
            at_most=3,
            brief=True,
        )
        small.api.process.kill()
        _start_timers(rig, large.api)
        for name, measure in (
            ("From a lease's end to the sender's notice", _lapses),
            ("From `deliver_at` to the waiting recipient", _deliveries),
        ):
            p99 = statistics.quantiles(measure(large.api), n=100, method="inclusive")[-1]
            figure(f"{name}, p99", p99, "ms", at_most=2)


def _start_timers(rig, api):
    for command in (["relay"], ["worker", "upkeep"]):
        rig.postroom(*command, journal=api.journal, sweep_seconds=0)
    sender, recipient = api.agents("sender", "recipient")
    sender.send(recipient, deliver_at=load.time_in(1))
    eventually(recipient.wait, 60)


def _lapses(api):
    lead, due = api.agent("lead"), {}
    for worker in api.agents(*["worker"] * _DEADLINES):
        task, seconds = lead.send(worker, kind="task"), round(_random.uniform(*_WINDOW), 3)
        due[task["id"]] = time.time() + seconds
        worker.move(task, "working", lease_seconds=seconds)
    return _lateness(lead, due, lambda notice: notice["notice"] != "working" and notice["in_reply_to"])


def _deliveries(api):
    sender, recipient, due = *api.agents("sender", "recipient"), {}
    for _ in range(_DEADLINES):
        at = load.time_in(_random.uniform(*_WINDOW))
        due[sender.send(**load.draft(recipient.name), deliver_at=at)["id"]] = _seconds(at)
    return _lateness(recipient, due, lambda message: message["id"])


def _lateness(waiter, due, about):
    """How long after its time in `due` each id reached the waiter. `about` gives the id that a message tells of."""
    late, after, limit = {}, 0, max(due.values()) + 60
    assert time.time() < min(due.values()), "A deadline passed before the last one was set."
    while len(late) < len(due):
        assert time.time() < limit, f"{len(due) - len(late)} deadlines were never acted on."
        waited = waiter.ok("GET", "/wait", after=after, timeout=5)
        now, after = time.time(), waited["next_after"]
        late |= {id_: now - due[id_] for id_ in filter(None, map(about, waited["messages"]))}
    # The journal's clock counts whole milliseconds.
    assert min(late.values()) > -0.001, "A deadline was acted on before its time."
    return list(late.values())


def _timed(connection, asked):
    started = time.perf_counter()
    answer = connection.call(asked)
    return time.perf_counter() - started, json.loads(answer)


def _key(wanted):
    return {"idempotency_key": uuid.uuid4().hex} if wanted else {}


def _seconds(at):
    return datetime.fromisoformat(at).timestamp()
