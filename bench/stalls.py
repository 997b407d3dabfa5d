"""The longest script of each request and timer in a large fleet, against one broadcast to that fleet."""

import statistics
import time
import uuid
from contextlib import contextmanager

from bench import load
from bench.report import compare_once
from postroom.core.config.settings import Settings
from postroom.core.journal import events
from postroom.core.mailbox import stored, view_access
from postroom.core.pipeline import scripts
from postroom.core.pipeline.queues import STAGES
from postroom.core.work import workload
from tests.support.api import ids
from tests.support.by_hand import in_process, make_overdue, stores_of
from tests.support.fleet import Fleet
from tests.support.rig import Rig
from workers.batches import Batches
from workers.wakes import Wakes

AGENTS, TASKS, NOTES = 5000, 20_000, 100_000
# Of the tasks that are broadcast, for each way of ending many at once.
WIDE_TASKS = 10
DEPENDENTS = 10_000
FAR_MS = 32472144000000


class Office:
    def __init__(self, rig):
        journal = rig.journal("--slowlog-log-slower-than", "500", "--slowlog-max-len", "100000")
        self.api = api = rig.serve(journal, sends_per_minute=0, webhook_allow="loopback")
        self.redis, self.stores, self.fleet = journal.client, stores_of(rig, journal), Fleet(api)
        self.crowd = self.fleet.agents("agent", AGENTS)
        self.lead, self.other, self.reader, self.worker = (api.agent(kind="human") for _ in range(4))
        self.overseer = api.agent(kind="human", overseer=True)
        self.longest, self.broadcasts = {}, []

    @contextmanager
    def measuring(self, name):
        """A broadcast follows each measure, so that the baseline is spread over the run."""
        self.redis.slowlog_reset()
        yield
        self.longest[name] = self._slowest()
        self.lead.send("*", body=load.prose(load.BODY_BYTES))
        self.broadcasts.append(self._slowest())

    def wide_tasks(self, **fields):
        return self.fleet.send([(self.lead, "*")] * WIDE_TASKS, kind="task", **fields)

    def run_deadlines(self, *, within_seconds=0):
        """Act on the deadlines until none is left that is due so soon."""
        while self.redis.zcount("postroom:deadlines", "-inf", (time.time() + within_seconds) * 1000):
            self.stores.journal.run(scripts.run_deadlines())

    def _slowest(self):
        """Redis's own measure of its slowest command since the last call, in seconds."""
        entries = self.redis.slowlog_get(100_000)
        self.redis.slowlog_reset()
        own = (entry["duration"] for entry in entries if not entry["command"].upper().startswith(b"SLOWLOG"))
        return max(own, default=500) / 1e6


def run(folder):
    with Rig(folder) as rig:
        office = Office(rig)
        for part in (
            _mailbox,
            _tasks,
            _dependencies,
            _timed,
            _claims_and_board,
            _readers,
            _operator,
            _pipeline,
        ):
            part(office)
    broadcast = statistics.median(office.broadcasts)
    for name, seconds in office.longest.items():
        compare_once(f"Longest script: {name}, to a broadcast", seconds, broadcast, "ms", at_most=3)


def _mailbox(office):
    """Leaves the notes and the open tasks that the later parts find."""
    fleet, reader, worker = office.fleet, office.reader, office.worker
    body = load.prose(load.BODY_BYTES)
    fleet.send([(office.lead, worker)] * TASKS, kind="task", body=body)
    read = fleet.send([(office.other, reader)] * (NOTES // 2), body=body)
    reader.ok("POST", "/messages/mark", {"through_seq": read[-1]["seq"], "as": "read"})
    unread = fleet.send([(office.lead, reader)] * (NOTES // 2), body=body)
    with office.measuring("a filtered wait or list"):
        assert reader.wait(sender=office.other) == []
        assert not reader.page(priority="high", since="2020-01-01T00:00:00Z")["total_exact"]
    with office.measuring("marks and sessions"):
        reader.ok("POST", "/messages/mark", {"through_seq": unread[-1]["seq"], "as": "read"})
        reader.attach()
        assert worker.attach(stale_after_seconds=0, stale_policy="resume")["counts"]["pending"] == TASKS
        assert worker.attach()["counts"]["stale"] == TASKS


def _tasks(office):
    lead, crowd = office.lead, office.crowd
    moved, canceled, retracted, *_ = tasks = office.wide_tasks()
    with office.measuring("moves of a broadcast task"):
        for _ in range(10):
            crowd[0].move(moved, "working")
            crowd[0].move(moved, "submitted")
        crowd[1].move(moved, "rejected")
        lead.get(moved)
        lead.move(canceled, "canceled")
        lead.retract(retracted)
    office.fleet.move(crowd[2], tasks[3:], "working")
    office.fleet.move(crowd[3], office.wide_tasks(), "working")
    make_overdue(office.api.journal, *office.wide_tasks(expires_at=FAR_MS))
    with office.measuring("abandoning or expiring many of them"):
        office.api.operator.ok("POST", f"/agents/{crowd[2].name}/disable")
        crowd[3].attach(stale_policy="abandon")
        office.run_deadlines()


def _dependencies(office):
    """Leaves blocked tasks with the most prerequisites, for the board."""
    lead, url, most = office.lead, office.api.url, Settings().max_prerequisites
    maker, follower = office.api.agents("maker", "follower")
    completed, failed = both = office.fleet.send([(lead, maker)] * 2, kind="task")
    office.fleet.move(maker, both, "working")
    for task in both:
        load.flood(url, [load.send(lead, follower.name, kind="task", depends_on=[task["id"]])] * DEPENDENTS)
    wide = [lead.send("*", kind="task", depends_on=[completed["id"]]) for _ in range(WIDE_TASKS)]
    with office.measuring("ending a task with 10,000 dependents"):
        maker.move(completed, "completed")
        maker.move(failed, "failed")
        office.run_deadlines()
        assert not any("blocked_by" in lead.get(task)["task"] for task in wide)
    assert follower.ok("GET", "/tasks")["counts"]["blocked"] == DEPENDENTS

    finished, open_ = (office.fleet.send([(lead, maker)] * most, kind="task") for _ in range(2))
    office.fleet.move(maker, finished, "working")
    office.fleet.move(maker, finished[1:], "completed", note="x" * 250_000)
    with office.measuring("a task with the most prerequisites"):
        task = lead.send(maker, kind="task", depends_on=ids(finished))
        maker.move(finished[0], "completed")
        office.run_deadlines()
        maker.get({"id": maker.get(task)["task"]["ready_notice"]})
        load.flood(url, [load.send(lead, maker.name, kind="task", depends_on=ids(open_))] * 200, clients=1)
        maker.page(limit=200, full=True)


def _timed(office):
    lead, holder = office.lead, office.crowd[4]
    with office.measuring("broadcasts that come due, lapse or are handed over"):
        later = [lead.send("*", kind="task", deliver_at=load.time_in(2)) for _ in range(WIDE_TASKS)]
        office.run_deadlines(within_seconds=2)
        for task in later:
            holder.move(task, "working", lease_seconds=1)
        office.run_deadlines(within_seconds=2)
        assert all(lead.get(task)["task"]["state"] == "submitted" for task in later)
        lead.move(later[0], "submitted", to=[holder.name])


def _claims_and_board(office):
    senders, taker = office.crowd[-Settings().max_recipients :], office.api.agent("taker")
    office.fleet.send([(office.lead, taker)] * TASKS, kind="task")
    office.fleet.send([(sender, taker) for sender in senders] * 20, kind="task")
    with office.measuring("claims `from` 100 senders, past stale tasks, and of a broadcast"):
        claim = {"timeout": 0, "from": [sender.name for sender in senders]}
        assert taker.ok("POST", "/tasks/claim", claim)["task"]["from"] == senders[0].name
        assert not office.worker.claim()
        assert office.crowd[5].claim()["to"] == ["*"]
    with office.measuring("the board"):
        for reader in (office.api.operator, office.overseer, office.lead, office.worker):
            assert reader.ok("GET", "/tasks", limit=200)["counts"]["stale"] >= TASKS
        office.other.ok("GET", "/tasks", limit=200)


def _readers(office):
    fleet, crowd = office.fleet, office.crowd[10:]
    some, all_ = (office.api.agent(kind="human") for _ in range(2))
    fleet.grant(crowd[:300], some)
    fleet.grant(crowd, all_)
    fleet.send((office.lead, crowd[n % 300]) for n in range(5000))
    large = fleet.send([(office.other, crowd[0])] * 200, body="x" * 250_000)
    with office.measuring("lists with 300 and 5,000 grants"):
        for reader in (some, all_):
            reader.page(box="all", limit=200)
            in_process(office.api, reader, lambda call: view_access.clearance(call, "index"))
            in_process(office.api, reader, lambda call: view_access.newest(call, 1000))
    with office.measuring("pages of large messages, the roster and open work"):
        office.lead.page(limit=200)
        crowd[0].page(limit=200, full=True)
        parts = {message["seq"]: (100_000, 2000) for message in large}
        in_process(office.api, crowd[0], lambda call: view_access.excerpts(call, parts))
        office.lead.ok("GET", "/agents")
        in_process(office.api, office.overseer, workload.open_work)


def _operator(office):
    operator = office.api.operator
    records = [{"id": str(n), "from": "old", "to": ["*"], "subject": "Old", "kind": "task"} for n in range(3)]
    letters = dict.fromkeys(range(1, NOTES), '{"error": "Planted.", "at": 1}')
    office.redis.hset("postroom:dead:concepts", mapping=letters)
    with office.measuring("import, export, status and dead letters"):
        operator.ok("POST", "/import", {"records": records})
        cursor = None
        while cursor := operator.ok("GET", "/journal", cursor=cursor)["next_cursor"]:
            pass
        office.api.status()
        operator.ok("GET", "/dead-letters")
        operator.ok("POST", "/dead-letters/retry", {})


def _pipeline(office):
    """The journal's part of each stage and of a rebuild. The views' own writes run no script."""
    journal, stores = office.stores.journal, office.stores
    for agent in office.crowd[10:1010]:
        agent.ok("POST", "/webhooks", {"url": "http://127.0.0.1:9/"})
    office.wide_tasks()

    def read(batch):
        for _ in stored.pages(journal, set().union(*map(events.messages_changed, batch)), full=True):
            pass

    handlers = {"graph": read, "wake": Wakes(journal, "loopback").handle}
    slots = [{"name": stage, "batch": 200, "slots": 1} for stage in handlers]
    with office.measuring("the stages and a rebuild"):
        while batches := journal.run(
            scripts.lease_work(id=uuid.uuid4().hex, lease_ms=60_000, max_bytes=2**18, stages=slots, queues=[])
        )["batches"]:
            for batch in batches:
                Batches(journal, stores.health, 60).run(
                    batch["stage"], batch["lease"], handlers[batch["stage"]]
                )
        journal.run(scripts.note_view_lost(view="graph"))
        while journal.run(scripts.owe_lost(view="graph")):
            pass
        journal.run(scripts.read_progress(stages=STAGES))
        assert not any(office.api.status()["stages"][stage]["lag"] for stage in handlers)
