"""The index, when mail moves to the database ahead of it. The worker's steps are taken by hand, on a real index."""

import pytest

from postroom.core.cold.scripts import find_due
from postroom.core.pipeline.job_state import backfill_of
from postroom.core.pipeline.scripts import fill_gap
from tests.support.api import ids
from tests.support.by_hand import drain_lines, lease_batch, run_batch, search, stores_of, try_batch
from tests.support.cli import Cli
from tests.support.imports import imported, note
from tests.support.moving import Moving
from workers import jobs


@pytest.fixture
def api(rig, tmp_path):
    api = Moving(rig)
    api.stores = stores_of(rig, api.journal, database_url=api.database_url, index_dir=tmp_path / "index")
    yield api
    api.stores.index.index.close()


def unfilled(api):
    return list(api.stores.journal.run(find_due(age_ms=0, everything=False, restoring=None))["unfilled"])


def start_filling(api):
    assert "index" in unfilled(api)
    api.stores.journal.run(fill_gap(job=(job := backfill_of("index"))))
    assert "index" not in unfilled(api)
    return job


def step(api, job):
    jobs.run_timer(api.stores.journal, api.stores.index, f"job:{job['id']}")
    return api.operator.ok("GET", f"/jobs/{job['id']}")


def finish(api, job):
    while (now := step(api, job))["state"] == "running":
        drain_lines(api.stores)
    drain_lines(api.stores)
    assert now["state"] == "done", now
    return now["receipt"]


def found(api, agent, query):
    answer = search(api.stores, agent, query)
    return sorted(ids(answer["hits"])), answer["complete"]


def catch_up(api):
    while try_batch(api.stores, "index", api.stores.index.handle):
        pass
    drain_lines(api.stores)


def test_index_that_lags_is_moved_forward_says_so_and_is_filled(api):
    ann = api.agent()
    kept, wrong = ann.send("@me", "Harbour plan"), ann.send("@me", "Harbour secret")
    catch_up(api)
    api.move()
    assert "index" not in unfilled(api)
    assert found(api, ann, "harbour") == (sorted(ids([kept, wrong])), True)

    leased = ann.send("@me", "Harbour crane")
    assert lease_batch(api.stores, "index")
    ann.retract(wrong)
    assert api.move() == []
    assert not api.redis.exists("postroom:owed:index", "postroom:owed:graph")
    assert (api.status()["stages"]["index"]["lag"], ann.get(leased)["stages"]["index"]) == (0, "pending")
    assert found(api, ann, "harbour") == ([kept["id"]], False)

    job = start_filling(api)
    step(api, job)
    # The gap grows after the job has measured it.
    later = ann.send("@me", "Harbour lights")
    api.move()
    assert finish(api, job)["repaired"] == 2
    assert found(api, ann, "harbour") == (sorted(ids([kept, leased])), False)
    assert finish(api, start_filling(api))["checked"] == 1
    assert found(api, ann, "harbour") == (sorted(ids([kept, leased, later])), True)

    receipt = finish(api, api.operator.ok("POST", "/jobs", {"kind": "verify", "view": "index"}))
    assert [receipt[count] for count in ("checked", "missing", "extra", "damaged")] == [4, [], [], []]
    assert finish(api, api.operator.ok("POST", "/jobs", {"kind": "rebuild", "view": "index"}))["checked"] == 4
    assert found(api, ann, "harbour") == (sorted(ids([kept, leased, later])), True)


def test_index_is_incomplete_while_it_owes_a_change_to_old_mail(api):
    ann = api.agent()
    original = ann.send("@me", "Harbour plan")
    ann.send("@me", "Passed on", forward=original["id"])
    catch_up(api)
    api.move()
    ann.retract(original)
    while api.stores.mover.step():
        pass
    assert not found(api, ann, "harbour")[1]
    catch_up(api)
    assert found(api, ann, "harbour")[1]


def test_imported_mail_that_moves_before_its_backfill_joins_the_gap(api):
    imported(Cli(url=api.url, operator_token=api.operator.token), note("Harbour plan"))
    catch_up(api)
    api.move()
    assert not api.redis.exists("postroom:owed:index")
    assert finish(api, start_filling(api))["repaired"] == 1


def test_mail_that_finds_the_line_full_is_embedded_once_there_is_room(api):
    ann = api.agent()
    ann.send("@me")
    catch_up(api)
    api.move()
    api.stores.index.probe()
    api.redis.zadd(line := "postroom:line:vectors", dict.fromkeys(range(10**6, 10**6 + 20_000), 10**6))
    api.redis.rpush(places := f"{line}:{ann.name}", *["0:1"] * 100)

    sent = ann.send("@me", "The ship leaves at dawn")
    run_batch(api.stores, "index", api.stores.index.handle)
    assert api.redis.zcard(line) == 20_000
    api.redis.delete(line, places)
    api.move()
    assert (ann.get(sent)["stages"]["index"], found(api, ann, "ship")[1]) == ("pending", False)

    api.stores.index.probe()
    assert not found(api, ann, "ship")[1]
    drain_lines(api.stores)
    assert ann.get(sent)["stages"]["index"] == "done"
    hits, complete = found(api, ann, "a boat departs in the morning")
    assert sent["id"] in hits and complete


def test_retry_of_a_dead_letter_whose_event_has_moved_fills_the_view(api):
    ann = api.agent()
    catch_up(api)
    sent = ann.send("@me", "Harbour plan")
    api.redis.xgroup_setid("postroom:journal", "index", sent["seq"])
    api.redis.srem("postroom:owed:index", sent["seq"])
    api.redis.hset("postroom:dead:index", sent["seq"], '{"error": "It failed.", "at": 1}')
    api.move()
    assert "index" not in unfilled(api)

    assert sent["id"] in str(api.operator.ok("GET", "/dead-letters"))
    api.operator.ok("POST", "/dead-letters/retry", {})
    catch_up(api)
    finish(api, start_filling(api))
    assert found(api, ann, "harbour") == ([sent["id"]], True)
