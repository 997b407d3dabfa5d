"""Deadlines, with each step of their timer taken by hand."""

import pytest

from postroom.core.pipeline.scripts import run_deadlines
from tests.support.by_hand import lease_timers, make_overdue, stores_of
from tests.support.cli import Cli
from workers import timers

FAR = {"kind": "task", "expires_at": "2999-01-01T00:00:00Z"}
FAR_MS = 32472144000000


def steps(api, stores):
    """Run the timer for as long as it is due, and give the number of events that each step wrote."""
    counts = []
    while leased := lease_timers(stores, lease_ms=60_000):
        before = api.seq()
        timers.run(stores, **leased[0], action=lambda: stores.journal.run(run_deadlines()))
        counts.append(api.seq() - before)
        assert len(counts) < 10
    return counts


def timer_ms(journal):
    return journal.client.zscore("postroom:due:upkeep", "deadlines")


@pytest.mark.parametrize(("recipients", "tasks", "expected"), [(1, 230, [124, 106]), (100, 12, [5, 5, 2])])
def test_step_is_bounded_in_deadlines_and_in_deliveries_and_the_rest_follow(
    quick, rig, recipients, tasks, expected
):
    lead, stores = quick.agent(), stores_of(rig, quick.journal)
    quick.agents(*["worker"] * recipients)
    later, *overdue = (lead.send("*", **FAR) for _ in range(tasks + 1))
    assert steps(quick, stores) == []
    make_overdue(quick.journal, *overdue)
    assert steps(quick, stores) == expected
    assert {lead.get(task)["task"]["state"] for task in overdue} == {"expired"}
    assert (lead.get(later)["task"]["state"], timer_ms(quick.journal)) == ("submitted", FAR_MS)


def test_deadline_ends_with_its_task_and_comes_back_with_a_restore(quick, rig, tmp_path):
    lead, restored = quick.agent(), rig.journal()
    kept, canceled = lead.send("@me", **FAR), lead.send("@me", **FAR)
    lead.move(canceled, "canceled")
    Cli(url=quick.url, operator_token=quick.operator.token).ok("export", tmp_path / "mail")
    Cli(journal_url=restored.url).ok("restore", tmp_path / "mail")
    for journal in (quick.journal, restored):
        assert journal.client.zrange("postroom:deadlines", 0, -1) == [b"expire:%d" % kept["seq"]]
        assert timer_ms(journal) == FAR_MS
