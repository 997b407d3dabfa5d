"""The index against a journal that changes under it. The worker's steps are taken by hand, on a real index."""

import contextlib
import json
import shutil
from dataclasses import asdict, replace
from types import SimpleNamespace

import pytest

from postroom.core.errors import TryLater, WrongJournal
from postroom.core.journal.formats import FORMAT
from postroom.core.pipeline.scripts import owe_lost
from search.filters import Where
from search.index import CHECKPOINT_ID
from search.points import point_id
from search.store import Record
from tests.support.api import ids
from tests.support.by_hand import drain_lines, run_batch, search, stores_of, try_batch
from tests.support.stack import eventually
from workers import jobs
from workers.index_view import IndexView


@pytest.fixture
def stores(quick, rig, tmp_path):
    opened = stores_of(rig, quick.journal, index_dir=tmp_path / "index")
    quick.health = opened.health
    yield opened
    opened.index.index.close()


@pytest.fixture
def view(stores):
    return stores.index


@pytest.fixture
def indexed(stores):
    def send(agent, subject):
        sent = agent.send("@me", subject)
        run_batch(stores, "index", stores.index.handle)
        drain_lines(stores)
        return sent

    return send


def step(api, view, job):
    jobs.run_timer(view.journal, view, f"job:{job['id']}")
    drain_lines(SimpleNamespace(index=view, journal=view.journal, health=api.health))
    return api.operator.ok("GET", f"/jobs/{job['id']}")


def held(view):
    return [point.message_id for point in view.index.scan(None, 10)[0]]


def finish(api, view, job):
    return eventually(lambda: (now := step(api, view, job))["state"] == "done" and now["receipt"])


def test_verify_takes_mail_that_waits_in_a_line_for_no_fault(quick, stores, view):
    def verify():
        job = quick.operator.ok("POST", "/jobs", {"kind": "verify", "view": "index"})
        for _ in range(2):
            jobs.run_timer(view.journal, view, f"job:{job['id']}")
        return quick.finish(job)

    quick.agent().send("@me", "Its keywords are put off", "word " * 8000)
    quick.agent().send("@me", "Unembedded")
    run_batch(stores, "index", view.handle)
    receipt = verify()
    assert (receipt["checked"], receipt["skipped"], receipt["missing"]) == (1, 1, [])
    quick.journal.client.delete("postroom:line:vectors")
    assert "lacks a vector" in verify()["missing"][0]["what"]


def test_index_of_the_first_release_serves_while_it_gains_its_new_fields_and_keeps_its_vectors(
    quick, stores, view, monkeypatch
):
    alice, store = quick.agent(), view.index._store
    sent = alice.send("@me", "The disk is full", kind="question")
    run_batch(stores, "index", view.handle)
    drain_lines(stores)
    (record,) = store.retrieve([point_id(sent["id"], 0)])
    released = {name: value for name, value in record.payload.items() if name not in ("kind", "offset")}
    stamp = asdict(view.index.checkpoint()) | {"format": 1}
    store.upsert([replace(record, payload=released), Record(CHECKPOINT_ID, {"stamp": stamp})], Where())

    monkeypatch.setattr(view.index._embedder, "embed_mail", lambda _: pytest.fail("Embedded again."))
    assert not search(stores, alice, "storage ran out")["complete"]
    view.claim()
    view.claim()
    (job,) = running(quick)
    during = search(stores, alice, "storage ran out")
    assert (ids(during["hits"]), during["complete"]) == ([sent["id"]], False)
    finish(quick, view, job)
    after = search(stores, alice, "storage ran out", kind="question")
    assert (ids(after["hits"]), after["complete"]) == ([sent["id"]], True)
    assert view.index.checkpoint().format == FORMAT


def test_older_copy_of_the_journal_is_refused_even_once_it_has_grown_as_long(quick, view, indexed, tmp_path):
    alice, journal = quick.agent(), quick.journal
    shutil.copytree(journal.folder / "appendonlydir", tmp_path / "older")
    lost = indexed(alice, "Lost")
    journal.kill()
    shutil.copytree(tmp_path / "older", journal.folder / "appendonlydir", dirs_exist_ok=True)
    journal.start()
    with pytest.raises(WrongJournal, match=f"ends at {lost['seq'] - 1}, so the journal is an older copy"):
        view.claim()
    assert alice.send("@me", "In its place")["seq"] == lost["seq"]
    with pytest.raises(WrongJournal, match="has another event there, so the journal is an older copy"):
        view.claim()

    rebuild = quick.operator.ok("POST", "/jobs", {"kind": "rebuild", "view": "index"})
    assert finish(quick, view, rebuild)["repaired"] == 1


def test_damage_to_the_views_last_event_is_named_as_damage(quick, view, indexed):
    sent = indexed(quick.agent(), "Walrus")
    quick.journal.client.xdel("postroom:journal", f"{sent['seq']}-0")
    receipt = finish(quick, view, quick.operator.ok("POST", "/jobs", {"kind": "verify", "view": "index"}))
    assert [finding["seq"] for finding in receipt["damaged"]] == [sent["seq"]]


@pytest.mark.parametrize("recorded", [False, True])
def test_emptied_index_gets_a_backfill_only_once_the_journal_has_recorded_a_batch(
    quick, stores, view, monkeypatch, recorded
):
    def cut_off_after_writing(documents):
        write(documents)
        raise TryLater("The worker went no further.")

    write, sent = view.index.write, quick.agent().send("@me", "Walrus")
    with monkeypatch.context() as patch, contextlib.suppress(TryLater):
        if not recorded:
            patch.setattr(view.index, "write", cut_off_after_writing)
        run_batch(stores, "index", view.handle)
    assert held(view) == [sent["id"]]
    assert quick.journal.client.hexists("postroom:views", "index") == recorded

    view.drop()
    view.claim()
    started = quick.operator.ok("GET", "/jobs")["jobs"]
    assert [job["kind"] for job in started] == ["backfill"] * recorded
    if recorded:
        finish(quick, view, started[0])
    else:
        eventually(lambda: try_batch(stores, "index", view.handle) and held(view))
    assert held(view) == [sent["id"]]


def test_search_of_a_wiped_index_is_incomplete_before_any_worker_has_noticed(quick, indexed, rig, tmp_path):
    alice = quick.agent()
    indexed(alice, "Walrus")
    rig.postroom("worker", "search", journal=quick.journal, index_dir=tmp_path / "empty")
    eventually(lambda: "search" not in str(quick.status()["warnings"]), 90)
    found = alice.search("walrus")
    assert (found["hits"], found["complete"], found["keywords_complete"]) == ([], False, False)


def test_search_worker_that_cannot_load_its_model_is_named_in_status(quick, rig, tmp_path):
    (tmp_path / "model/onnx").mkdir(parents=True)
    for name in ("onnx/model.onnx", "tokenizer.json"):
        (tmp_path / "model" / name).write_text("damaged")
    settings = {"index_dir": tmp_path / "index", "embedding_model": tmp_path / "model"}
    rig.postroom("worker", "search", journal=quick.journal, **settings)
    assert eventually(lambda: "The search queue cannot work" in str(quick.status()["warnings"]), 90)


def test_view_is_owed_its_mail_before_a_rebuild_begins_to_empty_it(quick, view, indexed):
    alice, stages = quick.agent(), []
    sent = indexed(alice, "Walrus")

    class Watched(IndexView):
        def drop(self):
            stages.append(alice.get(sent)["stages"]["index"])
            super().drop()

    rebuild = quick.operator.ok("POST", "/jobs", {"kind": "rebuild", "view": "index"})
    stages.append(alice.get(sent)["stages"]["index"])
    step(quick, Watched(view.journal, view.index), rebuild)
    assert stages == ["done", "pending"]


def test_write_that_a_rebuild_overtakes_is_not_taken_for_done(quick, stores, view, monkeypatch):
    def overtaken(documents):
        unembedded = write(documents)
        step(quick, view, quick.operator.ok("POST", "/jobs", {"kind": "rebuild", "view": "index"}))
        while view.journal.run(owe_lost(view="index")):
            pass
        return unembedded

    alice, write = quick.agent(), view.index.write
    sent = alice.send("@me", "Walrus")
    monkeypatch.setattr(view.index, "write", overtaken)
    with pytest.raises(TryLater, match="emptied during a write"):
        run_batch(stores, "index", view.handle)
    assert (held(view), alice.get(sent)["stages"]["index"]) == ([], "pending")


def test_late_copy_of_a_rebuilds_first_step_is_made_good_by_a_backfill(quick, view, indexed):
    indexed(quick.agent(), "Walrus")
    rebuild = quick.operator.ok("POST", "/jobs", {"kind": "rebuild", "view": "index"})

    class Overtaken(IndexView):
        def drop(self):
            finish(quick, view, rebuild)
            super().drop()

    step(quick, Overtaken(view.journal, view.index), rebuild)
    (backfill,) = [job for job in quick.operator.ok("GET", "/jobs")["jobs"] if job["state"] == "running"]
    assert finish(quick, view, backfill)["embedded"] == 1


def test_backfill_takes_in_mail_that_was_imported_while_it_ran(quick, view):
    def import_and_backfill(subject):
        records = [{"from": "ann", "to": "bob", "subject": subject, "body": ""}]
        quick.operator.ok("POST", "/import", {"records": records})
        return quick.operator.ok("POST", "/jobs", {"kind": "backfill"})

    step(quick, view, job := import_and_backfill("First"))
    assert import_and_backfill("Second")["id"] == job["id"]
    assert finish(quick, view, job)["embedded"] == 2


def import_note(api, subject):
    api.operator.ok("POST", "/import", {"records": [{"from": "ann", "to": "bob", "subject": subject}]})


def running(api):
    return [job for job in api.operator.ok("GET", "/jobs")["jobs"] if job["state"] == "running"]


def test_import_gets_a_backfill_of_its_own_mail_even_if_one_is_about_to_end(quick, view, indexed):
    indexed(quick.agent(), "Live")
    import_note(quick, "First")
    import_note(quick, "Second")
    (first,) = running(quick)
    receipt = finish(quick, view, first)
    assert (receipt["checked"], receipt["embedded"], running(quick)) == (2, 2, [])

    class Overtaken(IndexView):
        """Mail is imported during the backfill's last step."""

        def claim(self, through_seq=0):
            if json.loads(self.journal.client.hget(f"postroom:job:{second['id']}", "job"))["extended"]:
                import_note(quick, "Late")
            super().claim(through_seq)

    import_note(quick, "Third")
    (second,) = running(quick)
    assert finish(quick, Overtaken(view.journal, view.index), second)["embedded"] == 1
    (third,) = running(quick)
    assert (finish(quick, view, third)["embedded"], running(quick), len(held(view))) == (1, [], 5)


def test_operators_backfill_covers_the_whole_journal_and_keeps_to_its_limit(quick, view):
    for number in range(5):
        import_note(quick, f"Note {number}")
    (own,) = running(quick)
    receipt = finish(quick, view, quick.operator.ok("POST", "/jobs", {"kind": "backfill", "limit": 2}))
    assert (receipt["embedded"], receipt["remaining"]) == (2, 3)
    whole = quick.operator.ok("POST", "/jobs", {"kind": "backfill"})
    assert whole["id"] != own["id"] and finish(quick, view, whole)["embedded"] == 3


def test_job_writes_fewer_messages_at_once_after_each_outage(quick, view, monkeypatch):
    def write_small(documents):
        if len(documents) > 2:
            raise TryLater("The store ran out of memory.")
        return write(documents)

    for number in range(4):
        import_note(quick, f"Note {number}")
    (job,), write = running(quick), view.index.write
    monkeypatch.setattr(view.index, "write", write_small)
    for _ in range(20):
        with contextlib.suppress(TryLater):
            step(quick, view, job)
    assert len(held(view)) == 4
