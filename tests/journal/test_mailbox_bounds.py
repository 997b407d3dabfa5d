"""No script of the mailbox does more than a step of work, and each request still gets its whole result."""

import contextlib

import pytest

from postroom.core.mailbox import conversations, view_access
from postroom.core.mailbox.requests import ListRequest
from postroom.core.pipeline.scripts import run_deadlines
from postroom.core.work import workload
from tests.support.api import ids, refusal
from tests.support.by_hand import in_process, make_overdue, stores_of
from tests.support.fleet import Fleet
from tests.support.meter import Meter, Work, metering
from tests.support.rig import Rig
from tests.support.stack import eventually

CROWD = 600
# A step, and one broadcast to the crowd more.
MOST = Work(commands=20_000, items=40_000, bytes=6_000_000)


class Office:
    def __init__(self, rig):
        self.rig, self.api = rig, rig.serve(sends_per_minute=0)
        self.fleet = Fleet(self.api)
        self.crowd = self.fleet.agents("crowd", CROWD)
        self.lead = self.api.agent("lead", kind="human")

    def person(self, **fields):
        """A mailbox that broadcasts pass by."""
        return self.api.agent(kind="human", **fields)

    def broadcast_tasks(self, count, **fields):
        return self.fleet.send([(self.lead, "*")] * count, kind="task", **fields)

    @contextlib.contextmanager
    def bounded(self, *, in_steps=True):
        """With `in_steps`, the work must be more than one script may do, so that the bound is put to the test."""
        with Meter(self.api.journal) as meter:
            yield
        assert all(map(int.__le__, meter.most(), MOST)), max(meter.runs, key=lambda run: run[1])
        total = Work(*map(sum, zip(*meter.of(), strict=True)))
        assert not in_steps or any(map(int.__gt__, total, MOST)), total


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with metering(), Rig(tmp_path_factory.mktemp("bounds")) as rig:
        yield Office(rig)


def test_joining_and_leaving_a_group_with_a_long_queue_go_in_steps(office):
    founder, joiner = office.person(), office.person()
    group = office.api.group(founder)
    tasks = office.fleet.send([(office.lead, group)] * 1200, kind="task")
    with office.bounded():
        founder.add(group, joiner)
    assert joiner.page(freshness="new")["total"] == len(tasks)
    with office.bounded():
        founder.remove(group, joiner)
    assert joiner.page(freshness="history")["total"] == len(tasks)


def test_moves_and_history_of_a_broadcast_task_cost_one_delivery_each(office):
    (task,), worker = office.broadcast_tasks(1), office.crowd[0]
    with office.bounded():
        for _ in range(15):
            worker.move(task, "working")
            worker.move(task, "submitted")
        assert office.crowd[1].standing(task) == ("unread", "new")
        office.lead.move(task, "canceled")
    with Meter(office.api.journal) as meter:
        moves = [move["move"] for move in worker.get(task)["task"]["history"]]
    assert moves == ["claimed", "released"] * 15 + ["canceled"]
    assert meter.most().bytes < 200_000


@pytest.mark.parametrize("how", ["disable", "policy", "ids", "through"])
def test_abandoning_claimed_broadcast_tasks(office, how):
    tasks = office.broadcast_tasks(5)
    worker = office.crowd[10 + ["disable", "policy", "ids", "through"].index(how)]
    for task in tasks:
        worker.move(task, "working")
    with office.bounded():
        if how == "disable":
            assert office.api.operator.ok("POST", f"/agents/{worker.name}/disable")["disabled"]
        elif how == "policy":
            assert worker.attach(stale_policy="abandon")["counts"]["stale"] == 0
        elif how == "ids":
            marked = worker.ok("POST", "/messages/mark", {"ids": ids(tasks[::-1]), "as": "abandoned"})
            assert [(one["id"], one["state"]) for one in marked["results"]] == [
                (task["id"], "abandoned") for task in tasks[::-1]
            ]
        else:
            asked = {"through_seq": tasks[-1]["seq"], "as": "abandoned"}
            assert worker.ok("POST", "/messages/mark", asked)["count"] == len(tasks)
    for task in tasks:
        assert office.lead.get(task)["task"]["history"][-1]["move"] == "abandoned"
        office.lead.move(task, "canceled")


def test_broadcast_tasks_that_expire_together(office):
    tasks = office.broadcast_tasks(6, expires_at=32472144000000)
    make_overdue(office.api.journal, *tasks)
    journal = stores_of(office.rig, office.api.journal).journal
    with office.bounded():
        for _ in tasks:
            journal.run(run_deadlines())
    assert {office.lead.get(task)["task"]["state"] for task in tasks} == {"expired"}


def test_session_that_ages_much_open_work_and_many_read_notes(office):
    worker = office.person()
    notes = office.fleet.send([(office.lead, worker)] * 2500)
    with office.bounded():
        assert worker.ok("POST", "/messages/mark", {"through_seq": notes[-1]["seq"], "as": "read"}) == {
            "count": 2500
        }
    with office.bounded():
        assert worker.attach()["started"]
    assert worker.page(freshness="history")["total"] == 2500

    office.fleet.send([(office.lead, worker)] * 2500, kind="task")
    with office.bounded():
        attached = worker.attach(stale_after_seconds=0, stale_policy="resume", session_key="second")
    assert attached["started"] and "marked 2500 stale as resumed" in attached["notice"]
    assert (attached["counts"]["stale"], attached["counts"]["pending"]) == (0, 2500)
    assert worker.attach(session_key="second")["session"] == attached["session"]


@pytest.mark.parametrize("grants", [150, CROWD - 20])
def test_all_that_many_grants_let_one_read(office, grants):
    """With the larger number the inboxes are too many to merge, and everyone's mail is sifted."""
    reader, owners, outsider = office.person(), office.crowd[-grants:], office.person()
    office.fleet.grant(owners, reader)
    thread = f"grants-{grants}"
    mail = office.fleet.send(((office.lead, owners[n % grants]) for n in range(3000)), thread=thread)
    office.fleet.send([(office.lead, outsider)] * 5, thread=thread)
    since = office.lead.get(mail[0])["sent_at"]
    with office.bounded():
        page = reader.page(box="all", since=since, limit=200)
        following = reader.page(box="all", since=since, limit=200, cursor=page["next_cursor"])
    assert ids(page["messages"] + following["messages"]) == ids(mail[:-401:-1])
    assert (page["total"], page["total_exact"]) == (3000, True)
    with office.bounded(in_steps=False):
        newest = in_process(office.api, reader, lambda call: view_access.newest(call, 2000))
        cleared = in_process(office.api, reader, lambda call: view_access.clearance(call, "index"))
    assert newest == [message["seq"] for message in mail[:-2001:-1]]
    assert not cleared.caught_up


def test_access_checks_of_broadcasts_that_many_grants_do_not_reach(office):
    notes, reader = office.fleet.send([(office.lead, "*")] * 100), office.person()
    office.fleet.grant(office.fleet.agents("late", CROWD + 50, kind="human"), reader)
    with office.bounded():
        refused = reader.request("POST", "/messages/mark", {"ids": ids(notes), "as": "read"})
        assert (refusal(refused), reader.page(box="all")["total"]) == ((404, "not_found"), 0)


def test_wait_for_one_sender_behind_much_other_mail(office):
    reader, rare = office.person(), office.person()
    first = rare.send(reader)
    quiet = office.fleet.send([(rare, reader)] * 3000)
    reader.ok("POST", "/messages/mark", {"through_seq": quiet[-1]["seq"], "as": "read"})
    early = rare.send(reader)
    office.fleet.send([(office.lead, reader)] * 3100)
    late = rare.send(reader)
    with Meter(office.api.journal) as meter:
        assert ids(reader.wait(sender=rare, after=first["seq"])) == ids([early, late])
    assert len(meter.of("find_arrivals")) > 2
    assert meter.most().commands < 4000


def test_wait_finds_released_tasks_in_their_order_however_many(office):
    holder, other, rare = office.person(), office.person(), office.person()
    first, last = (rare.send([holder, other], kind="task") for _ in range(2))
    many = office.fleet.send([(office.lead, [holder.name, other.name])] * 2100, kind="task")
    for state in ("working", "submitted"):
        office.fleet.move(holder, [last, *many, first], state)
    with Meter(office.api.journal) as meter:
        assert ids(other.wait(sender=rare)) == ids([last, first])
    assert len(meter.of("find_arrivals")) > 2
    assert meter.most().commands < 4000


def test_page_of_messages_whose_events_are_large(office):
    lead, worker = office.person(), office.crowd[1]
    task = lead.send("*", kind="task")
    for _ in range(60):
        worker.move(task, "working")
        worker.move(task, "submitted")
    with office.bounded():
        page, waited = lead.page(limit=200), lead.wait(limit=200)
    assert [message["notice"] for message in page["messages"]] == ["submitted", "working"] * 60
    assert ids(waited) == ids(page["messages"][-2::-2])
    lead.move(task, "canceled")


def test_open_work_of_a_whole_fleet(office):
    overseer = office.person(overseer=True)
    questions = office.fleet.send(((office.lead, agent) for agent in office.crowd[20:]), kind="question")

    with Meter(office.api.journal) as meter:
        items = in_process(office.api, overseer, workload.open_work)
    assert len(meter.of("list_open_work")) > 2 and meter.most().commands < 10_000
    asked = {question["seq"] for question in questions}
    assert [item.owing for item in items if item.seq in asked] == [
        [agent.name] for agent in office.crowd[20:]
    ]


def test_conversations_of_a_long_thread_that_is_half_unreadable(office):
    reader, other = office.person(), office.person()
    first = office.lead.send(reader, thread="standing")
    mine = office.fleet.send([(office.lead, reader)] * 2500, thread="standing")
    office.fleet.send([(office.lead, other)] * 2500, thread="standing")
    reader.move(failed := office.lead.send(reader, kind="task"), "working")
    reader.move(failed, "failed")
    other.move(office.lead.send(other, kind="task"), "rejected")

    async def read(call):
        listed = await conversations.list_conversations(call, ListRequest(), with_archived=False)
        return listed, await conversations.read_thread(call, "standing"), await workload.ended(call, 10)

    with office.bounded():
        listed, thread, ended = in_process(office.api, reader, read)
    assert [one.latest["id"] for one in listed.conversations] == [failed["id"], mine[-1]["id"]]
    assert thread.seqs == [one["seq"] for one in (first, *mine)]
    assert listed.conversations[1].summary["count"] == 100
    assert ended == [failed["seq"]]


def test_list_until_a_time_starts_there_however_much_has_come_since(office):
    reader = office.person()
    old = office.lead.send(reader)
    eventually(lambda: office.lead.send(reader)["sent_at"] > old["sent_at"])
    office.fleet.send([(office.lead, reader)] * 5100)
    assert old["id"] in reader.ids(until=old["sent_at"])
