"""Who waits for whom in the index's lines. The turns are taken by hand, on each store, with an embedding server."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from qdrant_client import QdrantClient

from postroom.core.errors import TryLater
from postroom.core.mailbox import stored
from postroom.core.pipeline import scripts
from search.embedder import open_embedder
from search.filters import Where
from search.index import Index
from search.points import point_id
from search.server import ServerStore
from tests.support.by_hand import drain_lines, hold_lane, search, stores_of, take_turn, try_batch
from tests.support.embedding_server import EmbeddingServer
from tests.support.rig import Rig
from tests.support.seeding import seed, sent
from tests.support.stack import eventually
from workers import jobs
from workers.index_view import IndexView
from workers.lanes import Lanes

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect", "ignore:Local mode performs")

PIECE = 8


def large(chunks):
    return "".join(f"bulk {number}{' ' * 1150}\n" for number in range(chunks))


@pytest.fixture
def server():
    with EmbeddingServer(dimension=64) as running:
        yield running


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("turns")) as running:
        running.api = running.serve(sends_per_minute=0)
        yield running


@pytest.fixture
def quick(rig):
    """One producer for all these tests. For each, the index is owed nothing of the earlier ones' mail."""
    client = rig.api.journal.client
    for family in "line turns taken backlog owed views dead attempts shrunk job jobs counters".split():  # noqa: SIM905
        client.delete(f"postroom:{family}", *client.keys(f"postroom:{family}:*"))
    if client.exists("postroom:journal"):
        client.xgroup_destroy("postroom:journal", "index")
        client.xgroup_create("postroom:journal", "index", "$")
    return rig.api


@contextmanager
def opened(store, rig, folder, server):
    stores = stores_of(rig, rig.api.journal, index_dir=folder, embedding_batch_size=PIECE, **server.settings)
    if store == "local-mode":
        index = Index(ServerStore(QdrantClient(":memory:"), "mail"), open_embedder(stores.settings))
        stores.index = IndexView(stores.journal, index)
    yield stores
    stores.index.index.close()
    stores.health.client.flushdb()


@pytest.fixture(params=["edge", "local-mode"])
def stores(request, rig, quick, tmp_path, server):
    with opened(request.param, rig, tmp_path, server) as made:
        yield made


@pytest.fixture
def edge(rig, quick, tmp_path, server):
    """For what the journal alone decides."""
    with opened("edge", rig, tmp_path, server) as made:
        yield made


def run_stage(stores):
    while try_batch(stores, "index", stores.index.handle):
        pass


def write_words(stores):
    run_stage(stores)
    while take_turn(stores, "words:1"):
        pass


def index_status(api):
    status = api.status()["stages"]["index"]
    return status["lag"], status["keywords_owed"], status["vectors_owed"]


def subjects(found):
    return [hit["subject"] for hit in found["hits"]]


def test_mail_is_found_by_its_words_before_any_is_embedded(quick, stores, server):
    alice, eve = quick.agents("alice", "eve")
    note, server.synonyms = alice.send("@me", "Walrus"), {"tusker": "walrus"}
    before = search(stores, alice, "walrus")
    assert (before["hits"], before["keywords_complete"]) == ([], False)
    assert "not indexed yet" in before["note"] and "Search again" in before["note"]

    run_stage(stores)
    found = search(stores, alice, "walrus")
    assert (subjects(found), found["complete"], found["keywords_complete"]) == (["Walrus"], False, True)
    assert "not yet by meaning" in found["note"]
    assert (index_status(quick), alice.get(note)["stages"]["index"]) == ((1, 0, 1), "pending")
    assert search(stores, alice, "tusker")["hits"] == []
    assert search(stores, eve, "walrus")["complete"]

    drain_lines(stores)
    assert subjects(search(stores, alice, "tusker")) == ["Walrus"]
    found = search(stores, alice, "walrus")
    assert (found["complete"], found["note"]) == (True, None)
    assert (index_status(quick), alice.get(note)["stages"]["index"]) == ((0, 0, 0), "done")


def test_note_waits_for_one_piece_of_a_large_body_whose_retraction_stops_its_embedding(quick, stores, server):
    alice, bob = quick.agents("alice", "bob")
    body = alice.send("@me", "Log", large(220))
    note = bob.send("@me", "Walrus")
    run_stage(stores)
    assert subjects(search(stores, bob, "walrus")) == ["Walrus"]
    write_words(stores)
    assert subjects(search(stores, alice, "219")) == ["Log"]

    server.texts.clear()
    assert take_turn(stores) and take_turn(stores)
    assert (bob.get(note)["stages"]["index"], alice.get(body)["stages"]["index"]) == ("done", "pending")
    assert len(server.texts) == 2 * PIECE

    # The stage has not heard of the retraction when the next turn is taken.
    alice.retract(body)
    drain_lines(stores)
    write_words(stores)
    assert (len(server.texts), index_status(quick)) == (2 * PIECE, (0, 0, 0))


def test_senders_take_turns_for_keywords_and_for_vectors(quick, stores, server):
    alice, bob, carol = quick.agents("alice", "bob", "carol")
    seed(stores.journal, [sent(alice.name, [alice.name], f"alice {n}") for n in range(60)])
    seed(stores.journal, [sent(bob.name, [bob.name], f"bob {n}") for n in range(60)])
    carol.send("@me", "carol")
    events = [
        {"type": "sent", "seq": seq, "message": {}} for seq in range(quick.seq() - 120, quick.seq() + 1)
    ]
    stores.index.handle(events)
    assert subjects(search(stores, carol, "carol")) == ["carol"]
    found = search(stores, alice, "alice", limit=100)
    assert (len(found["hits"]), found["keywords_complete"]) == (16, False)

    server.texts.clear()
    drain_lines(stores)
    order = [text.split()[0] for text in server.texts]
    assert order[: 3 * PIECE] == ["alice"] * PIECE + ["bob"] * PIECE + ["carol"] + ["alice"] * (PIECE - 1)
    assert sorted(server.texts) == sorted(set(server.texts)) and len(order) == 121


def test_keywords_of_a_flood_hold_up_no_large_body_of_another_sender(quick, edge):
    alice, bob = quick.agents("alice", "bob")
    for number in range(4):
        alice.send("@me", f"Log {number}", large(210))
    bob.send("@me", "Report", large(20))
    run_stage(edge)
    alice.send("@me", "Behind her own")
    run_stage(edge)
    assert index_status(quick) == (6, 6, 6)
    assert take_turn(edge, "words:1") and take_turn(edge, "words:1")
    assert subjects(search(edge, bob, "report")) == ["Report"]
    assert not search(edge, alice, "log")["keywords_complete"]


def step(api, stores, job):
    jobs.run_timer(stores.journal, stores.index, f"job:{job['id']}", probe=stores.index.index.check_embedding)
    return api.operator.ok("GET", f"/jobs/{job['id']}")


def finish(api, stores, job):
    def receipt():
        drain_lines(stores)
        return (now := step(api, stores, job))["state"] == "done" and now["receipt"]

    return eventually(receipt)


def import_notes(api, *subjects):
    # An import passes over what an earlier test has imported.
    common = {"from": "ann", "to": "bob", "thread": str(api.seq())}
    api.operator.ok("POST", "/import", {"records": [common | {"subject": subject} for subject in subjects]})
    return api.operator.ok("GET", "/jobs")["jobs"][0]


def test_new_mail_goes_before_a_backfill_which_ends_only_with_its_vectors(quick, stores, server):
    job = import_notes(quick, *(f"old {number}" for number in range(20)))
    run_stage(stores)
    assert [step(quick, stores, job)["state"] for _ in range(4)] == ["running"] * 4
    assert index_status(quick) == (0, 0, 20)

    # A later import's keywords do not wait for this one's vectors.
    assert import_notes(quick, "late")["id"] == job["id"]
    run_stage(stores)
    step(quick, stores, job)
    assert index_status(quick) == (0, 0, 21)

    assert take_turn(stores)
    new = quick.agent().send("@me", "new")
    run_stage(stores)
    stores.index.repair([new["seq"]])
    assert index_status(quick) == (1, 0, 21 - PIECE + 1)
    assert take_turn(stores)
    assert [text.split()[0] for text in server.texts] == ["old"] * PIECE + ["new"]
    assert 0.3 < step(quick, stores, job)["progress"] < 0.5
    drain_lines(stores)
    receipt = finish(quick, stores, job)
    assert (receipt["embedded"], len(quick.operator.ok("GET", "/jobs")["jobs"])) == (21, 1)


def test_while_the_server_is_down_search_goes_by_words_and_no_message_is_blamed(quick, stores, server):
    alice = quick.agent()
    with server.down():
        note = alice.send("@me", "Walrus")
        job = import_notes(quick, "old")
        run_stage(stores)
        found = search(stores, alice, "walrus")
        assert (subjects(found), found["keywords_only"]) == (["Walrus"], True)
        assert "by words alone" in found["note"]
        assert not any(take_turn(stores) for _ in range(8))
        status = quick.status()["stages"]["index"]
        assert (status["dead"], status["lag"], status["seconds_left"]) == (0, 1, None)
        assert "embedding server" in status["detail"]
        with pytest.raises(TryLater):
            for _ in range(3):
                step(quick, stores, job)
        assert "embedding server" in quick.operator.ok("GET", f"/jobs/{job['id']}")["error"]
    eventually(lambda: take_turn(stores))
    assert alice.get(note)["stages"]["index"] == "done"
    assert "embedding server" not in quick.status()["stages"]["index"]["detail"]
    assert not search(stores, alice, "walrus")["keywords_only"]


def test_each_outage_halves_the_piece_of_a_large_body_and_each_success_doubles_it(quick, edge, server):
    def piece():
        server.texts.clear()
        eventually(lambda: take_turn(edge))
        return len(server.texts)

    def ran_out_of_memory(_):
        raise TryLater("The server ran out of memory.")

    quick.agent().send("@me", "Log", large(30))
    write_words(edge)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edge.index.index._embedder, "embed_mail", ran_out_of_memory)
        assert not (take_turn(edge) or take_turn(edge))
    assert [piece() for _ in range(4)] == [2, 4, PIECE, PIECE]


def test_model_that_changes_its_dimension_is_an_outage_that_names_the_remedy(quick, stores, server):
    alice = quick.agent()
    alice.send("@me", "Walrus")
    run_stage(stores)
    drain_lines(stores)
    server.dimension = 32
    alice.send("@me", "Seal")
    run_stage(stores)
    assert not take_turn(stores)
    assert "postroom rebuild index" in quick.status()["stages"]["index"]["detail"]
    found = search(stores, alice, "seal")
    assert (subjects(found), found["keywords_only"]) == (["Seal"], True)
    # A job must not wait for ever, or that command could only join it.
    job = import_notes(quick, "old")
    assert [step(quick, stores, job)["state"] for _ in range(3)] == ["running", "running", "failed"]


def test_older_copy_of_the_index_gets_the_vectors_that_it_lacks(quick, stores, server):
    alice = quick.agent()
    note = alice.send("@me", "Walrus")
    run_stage(stores)
    store = stores.index.index._store
    older = store.retrieve([point_id(note["id"], 0)])
    drain_lines(stores)
    store.upsert(older, Where())
    alice.send("@me", "Seal")
    run_stage(stores)

    stores.index.probe()
    assert index_status(quick) == (1, 0, 2)
    drain_lines(stores)
    assert [text.split()[0] for text in server.texts] == ["Walrus", "Seal", "Walrus"]


def test_text_that_is_always_refused_is_parked_alone_and_can_be_retried(quick, edge, server):
    alice, server.poison = quick.agent(), "Bad"
    mail = [alice.send("@me", subject) for subject in ("Good", "Bad", "Good")]
    job = import_notes(quick, "Bad import", "Good import")
    run_stage(edge)
    for _ in range(2):
        step(quick, edge, job)
    for _ in range(20):
        take_turn(edge)
    assert [alice.get(one)["stages"]["index"] for one in mail] == ["done", "failed", "done"]
    assert [one["message_id"] for one in quick.operator.ok("GET", "/dead-letters")["dead_letters"]] == [
        mail[1]["id"]
    ]
    receipt = finish(quick, edge, job)
    assert (receipt["embedded"], receipt["failed"]) == (1, 1)
    found = search(edge, alice, "bad")
    assert (found["complete"], found["keywords_complete"], index_status(quick)) == (False, True, (0, 0, 2))
    later = import_notes(quick, "Later import")
    run_stage(edge)
    assert finish(quick, edge, later)["failed"] == 0

    server.poison = None
    quick.operator.ok("POST", "/dead-letters/retry", {})
    eventually(lambda: try_batch(edge, "index", edge.index.handle))
    drain_lines(edge)
    assert search(edge, alice, "bad")["complete"]


def test_turn_of_a_dead_worker_is_taken_again_until_five_have_died_of_it(quick, edge):
    def die_in_a_turn(worker):
        lease = hold_lane(edge, "vectors:1")
        take = scripts.take_turn(
            lines=["vectors"], lane="vectors:1", lease=lease, worker=worker, chunks=PIECE
        )
        return (edge.journal.run(take) or {}).get("seqs")

    killer = quick.agent().send("@me")
    run_stage(edge)
    # A worker that comes back has only lost the journal.
    assert [die_in_a_turn("same") for _ in range(8)] == [[killer["seq"]]] * 8
    assert [die_in_a_turn(f"worker-{n}") for n in range(5)] == [[killer["seq"]]] * 4 + [None]
    (parked,) = quick.operator.ok("GET", "/dead-letters")["dead_letters"]
    assert (parked["message_id"], index_status(quick)) == (killer["id"], (0, 0, 1))


def test_new_readers_need_no_new_vectors_and_overtake_an_embedding_in_flight(quick, edge, server):
    alice, bob, carol = quick.agents("alice", "bob", "carol")
    group = quick.group(alice)
    task = quick.agent().send(group, "Walrus", kind="task")
    run_stage(edge)
    with ThreadPoolExecutor(1) as pool, server.held("Walrus"):
        late = pool.submit(take_turn, edge)
        eventually(lambda: server.waiting)
        alice.add(group, bob)
        run_stage(edge)
    assert late.result() and alice.get(task)["stages"]["index"] == "pending"
    drain_lines(edge)

    server.texts.clear()
    alice.add(group, carol)
    run_stage(edge)
    assert (server.texts, index_status(quick)) == ([], (0, 0, 0))
    assert edge.index.faults(stored.load(edge.journal, [task["seq"]], full=True)) == []


def test_worker_that_has_lost_its_lane_ends_no_turn_of_its_successor(quick, edge, server):
    quick.agent().send("@me", "Walrus")
    run_stage(edge)
    lease = hold_lane(edge, "vectors:1")
    assert not Lanes(edge.index, edge.health).take_turn("vectors:1", "an older lease")
    edge.journal.run(
        scripts.take_turn(lines=["vectors"], lane="vectors:1", lease=lease, worker="w", chunks=1)
    )
    edge.journal.run(
        scripts.end_turn(
            line="vectors", chunks=PIECE, lane="vectors:1", lease="an older lease", outcome="done"
        )
    )
    assert index_status(quick) == (1, 0, 1)


def test_time_left_is_the_chunks_that_wait_at_the_pace_of_the_last_turns(quick, edge):
    def seconds_left():
        edge.health.beat("by-hand", ["index", "relay"])
        return quick.status()["stages"]["index"]["seconds_left"]

    alice = quick.agent()
    body = alice.send("@me", "Log", large(108))
    write_words(edge)
    assert seconds_left() is None
    turn = {"lane": "vectors:1", "lease": hold_lane(edge, "vectors:1")}
    edge.journal.run(scripts.take_turn(lines=["vectors"], worker="w", chunks=PIECE, **turn))
    edge.journal.run(
        scripts.end_turn(
            line="vectors", chunks=PIECE, outcome="done", left=[(body["seq"], 100)], ms=16_000, **turn
        )
    )
    assert seconds_left() == 200
    assert "for about 3 min" in quick.status()["stages"]["index"]["detail"]
    assert "postroom_vectors_owed 1.0" in quick.http.get("/metrics").text
    drain_lines(edge)
    assert seconds_left() == 0
