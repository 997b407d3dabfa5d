"""The work of the pipeline's, the webhooks' and the views' scripts, counted on a journal with much in it."""

import asyncio
import uuid
from contextlib import contextmanager, suppress

import orjson
import pytest

from postroom.core.errors import TryLater
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.mailbox import stored, view_access
from postroom.core.operation import Call
from postroom.core.pipeline.job_state import JobState, Tally
from postroom.core.pipeline.scripts import lease_work
from search.filters import Where
from search.points import point_id
from tests.support.api import ids, refusal
from tests.support.by_hand import drain_lines, search, stores_of
from tests.support.meter import Meter, Work, metering
from tests.support.rig import OPERATOR_TOKEN, Rig
from tests.support.seeding import registered, seed, sent
from tests.support.stack import eventually
from workers import jobs
from workers.batches import Batches
from workers.wakes import Wakes

# Each test's journal has enough to take a script that reads it all well past one of these.
MOST = Work(commands=4000, items=16_000, bytes=1_600_000)
CROWD = [f"{number:04}-{'x' * 55}" for number in range(1000)]
BROADCASTS, NOTES = 24, 4500


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """A metered journal, in which `lead` has sent broadcasts to a crowd, and then notes to `reader`."""
    folder = tmp_path_factory.mktemp("bounds")
    with metering(), Rig(folder) as rig:
        api = rig.serve(webhook_allow="loopback")
        api.stores = stores = stores_of(
            rig, api.journal, index_dir=folder / "index", operator_token=OPERATOR_TOKEN
        )
        api.lead, api.reader = api.register("lead"), api.register("reader")
        seed(stores.journal, map(registered, CROWD))
        api.broadcasts = seed(
            stores.journal, [sent("lead", ["*"], recipients=CROWD) for _ in range(BROADCASTS)]
        )
        api.notes = seed(stores.journal, [sent("lead", ["reader"]) for _ in range(NOTES)])
        yield api
        stores.index.index.close()


@contextmanager
def bounded(api):
    with Meter(api.journal) as meter:
        yield meter
    over = {(name, work) for name, work in meter.runs if max(map(int.__gt__, work, MOST))}
    assert meter.runs
    assert not over


def start_after(api, stage, seq):
    client = api.journal.client
    client.xgroup_destroy("postroom:journal", stage)
    client.xgroup_create("postroom:journal", stage, seq)


def lease(api, stage, slots=1):
    wanted = [{"name": stage, "batch": 200, "slots": slots}]
    call = lease_work(id=uuid.uuid4().hex, lease_ms=60_000, max_bytes=2**18, stages=wanted, queues=[])
    return list(api.stores.journal.run(call)["batches"])


def run(api, batch, handle):
    Batches(api.stores.journal, api.stores.health, 60).run(batch["stage"], batch["lease"], handle)


def drain(api, stage, handle):
    while batches := lease(api, stage) or lease(api, stage):
        run(api, batches[0], handle)


def as_agent(api, agent, read):
    async def main():
        journal = AsyncJournal(api.stores.settings, api.stores.journal.id, lambda *_: None)
        try:
            return await read(Call(journal, journal.caller(agent.token)))
        finally:
            await journal.close()

    return asyncio.run(main())


def caught_up(api, agent, view):
    return as_agent(api, agent, lambda call: view_access.clearance(call, view)).caught_up


def test_broadcasts_reach_a_stage_a_few_at_a_time_and_each_event_once(api):
    start_after(api, "concepts", api.broadcasts[0] - 1)
    batches = []
    with bounded(api):
        drain(api, "concepts", lambda batch: batches.append([event["seq"] for event in batch]))
        loaded = stored.load(api.stores.journal, api.broadcasts, full=True)
    assert [seq for batch in batches for seq in batch] == list(range(api.broadcasts[0], api.seq() + 1))
    assert (len(batches[0]) < BROADCASTS / 2, len(batches[-2])) == (True, 200)
    assert [len(message.states) for message in loaded] == [len(CROWD)] * BROADCASTS


def test_outage_halves_a_stages_batches_until_they_succeed_again(api):
    def handle(batch):
        sizes.append(len(batch))
        if len(sizes) <= 2:
            raise TryLater("The store ran out of memory.")

    start_after(api, "concepts", api.notes[0] - 1)
    sizes = []
    for _ in range(6):
        with suppress(TryLater):
            run(api, eventually(lambda: lease(api, "concepts"))[0], handle)
    assert sizes == [200, 100, 50, 100, 50, 200]


def test_dead_letters_are_listed_in_order_and_all_retried_behind_new_mail(api):
    parked, client = api.broadcasts + api.notes, api.journal.client
    letter = orjson.dumps({"error": "e" * 500, "at": 1})
    client.hset("postroom:dead:graph", mapping=dict.fromkeys(parked, letter))
    client.hset("postroom:dead:wake", parked[0], letter)
    start_after(api, "graph", api.seq())
    new, handled = api.lead.send("@me"), []
    with bounded(api):
        first = api.operator.ok("GET", "/dead-letters", limit=200)
        last = api.operator.ok("GET", "/dead-letters", cursor=len(parked) - 1)
        assert api.operator.ok("POST", "/dead-letters/retry", {"stage": "graph"}) == {"count": len(parked)}
        waiting = api.status()["stages"]["graph"]
        drain(api, "graph", lambda batch: handled.extend(event["seq"] for event in batch))
    assert ([one["seq"] for one in first["dead_letters"]], first["total"]) == (parked[:200], len(parked) + 1)
    assert first["dead_letters"][0]["message_id"] == api.lead.get({"id": parked[0]})["id"]
    assert [(one["stage"], one["seq"]) for one in last["dead_letters"]] == [
        ("graph", parked[-1]),
        ("wake", parked[0]),
    ]
    assert (waiting["dead"], waiting["lag"]) == (0, len(parked) + 1)
    assert (handled[0], sorted(handled[1:])) == (new["seq"], parked)
    assert api.status()["stages"]["graph"]["lag"] == 0


def test_webhook_that_was_down_for_long_gets_one_whole_digest(api, receiver):
    sleeper, wakes = api.agent(), Wakes(api.stores.journal, "loopback")
    hook = receiver.subscribe(sleeper)
    start_after(api, "wake", api.seq())
    mail = [sent("lead", ["*"], recipients=[*CROWD, sleeper.name]) for _ in range(5)]
    mail += [sent("lead", [sleeper.name]) for _ in range(2100)]
    mail += [
        sent("lead", [sleeper.name], kind="question", priority=priority) for priority in ("high", "urgent")
    ]
    seqs = seed(api.stores.journal, mail)
    sleeper.mark({"id": seqs[0]})
    with bounded(api):
        drain(api, "wake", wakes.handle)
        wakes.deliver(hook["id"])
    (wake,) = receiver.wakes
    assert (wake.json["count"], wake.json["kinds"]) == (len(seqs) - 1, {"note": len(seqs) - 3, "question": 2})
    assert [message["seq"] for message in wake.json["messages"]] == [seqs[-1], seqs[-2], *seqs[1:19]]


def test_status_and_metrics_tell_of_every_failing_webhook(api):
    route = {"url": "http://127.0.0.1:1/" + "x" * 1500, "secret": "s", "window_ms": 0, "min_priority": "low"}
    hooks = {f"WEBHOOK:{number:04}": name for number, name in enumerate(CROWD)}
    stored_route = orjson.dumps(route | {"since": 10**9}).decode()
    added = (
        {"type": "webhook_added", "by": name, "webhook": {"id": id_, "route": stored_route}}
        for id_, name in hooks.items()
    )
    seed(api.stores.journal, [(event, "") for event in added])
    api.journal.client.sadd("postroom:failing", *hooks)
    with bounded(api):
        assert ids(api.status()["failing_webhooks"]) == list(hooks)
        assert f"postroom_failing_webhooks {len(hooks)}.0" in api.http.get("/metrics").text
    api.journal.client.delete("postroom:failing")


def test_jobs_with_long_receipts_are_listed_whole_and_their_number_has_a_limit(api):
    finding = {"view": "graph", "message_id": None, "seq": 1, "what": "x" * 200}
    started = [
        api.operator.ok("POST", "/jobs", {"kind": "verify", "view": "graph", "limit": n})
        for n in range(1, 101)
    ]
    saved = [
        JobState(id=job["id"], kind="verify", views=["graph"], receipt=Tally(missing=[finding] * 1000))
        for job in started
    ]
    for job in saved[:10]:
        assert jobs._save(api.stores.journal, job, 0, "graph")
    with bounded(api):
        listed = api.operator.ok("GET", "/jobs")["jobs"]
        one_more = api.operator.request("POST", "/jobs", {"kind": "verify", "limit": 101})
        api.stores.index.claim()
    assert [len(job["receipt"]["missing"]) for job in listed[:100]] == [0] * 90 + [1000] * 10
    assert refusal(one_more) == (409, "too_many_jobs")
    api.journal.client.delete("postroom:jobs:running")


def test_first_replies_are_found_without_reading_the_rest_or_passing_unreadable_ones(api):
    asker, onlooker = api.agents("asker", "onlooker")
    both = [asker.name, onlooker.name]
    (root,) = seed(api.stores.journal, [sent("lead", both)])
    private = seed(api.stores.journal, [sent("lead", [asker.name], parent=root) for _ in range(2000)])
    hidden, shared = seed(api.stores.journal, [sent("lead", both, parent=seq) for seq in (private[0], root)])
    (below,) = seed(api.stores.journal, [sent("lead", both, parent=shared)])
    with bounded(api) as meter:
        assert as_agent(api, asker, lambda call: view_access.oldest_replies(call, root, 50)) == private[:50]
    assert sum(work.commands for work in meter.of("find_replies")) < 500
    with bounded(api):
        assert as_agent(api, onlooker, lambda call: view_access.oldest_replies(call, root, 50)) == [
            shared,
            below,
        ]
        assert as_agent(api, asker, lambda call: view_access.newest(call, 1503)) == [
            below,
            shared,
            hidden,
            *private[:-1501:-1],
        ]
        assert (
            list(as_agent(api, api.lead, lambda call: view_access.by_seq(call, api.broadcasts)))
            == api.broadcasts
        )


def test_large_debt_of_a_view_is_compared_with_a_small_mailbox_but_not_a_large_one(api):
    small, large = api.agents("small", "large")
    client, seq = api.journal.client, small.send("@me")["seq"]
    client.srem("postroom:owed:graph", seq)
    client.sadd("postroom:owed:graph", *range(10**6, 10**6 + 51_000))
    client.zadd(f"postroom:outbox:{large.name}", {seq: seq for seq in range(10**7, 10**7 + 51_000)})
    with bounded(api):
        assert [caught_up(api, agent, "graph") for agent in (small, large)] == [True, False]


def test_search_reads_only_the_chunks_that_it_shows_even_from_a_released_index(api):
    writer, view, fact = api.agent(), api.stores.index, "The staging password rotates on Thursdays — 木曜日."
    mail = [writer.send("@me", "Überblick", ("é" + " " * 1190 + "\n") * 50 + fact) for _ in range(2)]
    view.claim(mail[-1]["seq"])
    view.repair([message["seq"] for message in mail])
    drain_lines(api.stores)
    with bounded(api) as meter:
        hits = search(api.stores, writer, "staging password")["hits"]
    assert [(hit["subject"], hit["snippet"], hit["recipients"]) for hit in hits] == [
        ("Überblick", fact, [writer.name])
    ] * 2
    assert meter.most("get_by_seq").bytes < 30_000

    store = view.index._store
    records = store.retrieve([point_id(mail[0]["id"], chunk) for chunk in range(60)])
    for record in records:
        del record.payload["offset"]
    store.upsert(records, Where())
    assert [hit["snippet"] for hit in search(api.stores, writer, "staging password")["hits"]] == [fact] * 2


def test_rebuild_owes_everything_at_once_in_bounded_steps(api):
    def known():
        return caught_up(api, late, "index"), late.get(last)["stages"]["index"], caught_up(api, idle, "index")

    late, idle, view = *api.agents("late", "idle"), api.stores.index
    last = late.send("@me")
    view.claim(last["seq"])
    view.repair([last["seq"]])
    drain_lines(api.stores)
    api.journal.client.delete("postroom:owed:index")
    assert known() == (True, "done", True)
    job = api.operator.ok("POST", "/jobs", {"kind": "rebuild", "view": "index"})
    with bounded(api) as meter:
        jobs.run_timer(view.journal, view, f"job:{job['id']}")
        assert known() == (False, "pending", True)
        while api.operator.ok("GET", f"/jobs/{job['id']}")["progress"] == 0:
            jobs.run_timer(view.journal, view, f"job:{job['id']}")
        assert known() == (False, "pending", True)
    assert meter.most("note_view_lost").items < 100
    assert api.journal.client.scard("postroom:owed:index") > NOTES
