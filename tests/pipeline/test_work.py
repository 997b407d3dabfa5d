"""Work as the real timers, views and wakes treat it."""

from datetime import UTC, datetime, timedelta

from tests.support.api import ids, refusal
from tests.support.timed import LATER


def test_silent_holder_loses_its_task_to_one_who_waits(api):
    lead, silent, waiting = api.agents("lead", "silent", "waiting")
    task = lead.send([silent, waiting], kind="task", lease_seconds=1)
    silent.move(task, "working")
    assert waiting.claim(timeout=50)["id"] == task["id"]
    assert refusal(silent.try_move(task, "completed")) == (409, "claim_lost")
    lead.move(task, "canceled")


def test_mail_arrives_when_it_is_due_and_is_found_only_then(api, neo):
    lead, coder = api.agents("lead", "coder")
    never = lead.send(coder, "Rotate the keys", tickets=["#31"], deliver_at=LATER)
    due_at = datetime.now(UTC) + timedelta(seconds=3)
    soon = lead.send(coder, "Rotate the keys", tickets=["#31"], deliver_at=due_at.isoformat())
    assert ids(coder.wait(timeout=50)) == [soon["id"]]
    assert datetime.now(UTC) >= due_at - timedelta(milliseconds=1)
    api.settle()
    assert coder.found("rotate keys") == ids(coder.topic("#31")["messages"]) == [soon["id"]]
    assert coder.context(soon)["related"] == []
    assert sorted(lead.found("rotate keys")) == sorted(ids([never, soon]))
    assert ("DELIVERED_TO", coder.name) in set(neo.edges(soon)) - set(neo.edges(never))
    assert api.faults() == []


def test_task_that_is_handed_over_is_found_by_its_new_recipient(api, neo):
    lead, first, second = api.agents("lead", "first", "second")
    task = lead.send(first, "Port the parser", kind="task", tickets=["#32"])
    api.settle()
    assert second.found("parser") == []
    lead.move(task, "submitted", to=[second.name])
    api.settle()
    assert task["id"] in second.found("parser")
    assert ids(second.topic("#32")["messages"]) == [task["id"]]
    assert ("DELIVERED_TO", second.name) in neo.edges(task)
    assert api.faults() == []


def test_dependencies_are_edges_and_a_context_shows_only_the_readable_ones(api, neo):
    lead, builder, tester = api.agents("lead", "builder", "tester")
    secret = lead.send(builder, "Build", kind="task")
    shared = lead.send([builder, tester], "Plan", kind="task")
    task = lead.send(tester, "Test", kind="task", depends_on=ids([secret, shared]))
    api.settle()
    assert {target for kind, target in neo.edges(task) if kind == "DEPENDS_ON"} == set(ids([secret, shared]))
    assert ids(lead.context(task)["prerequisites"]) == ids([secret, shared])
    assert ids(tester.context(task)["prerequisites"]) == [shared["id"]]
    assert secret["id"] not in str(tester.context(task))
    assert ids(tester.context(shared)["dependents"]) == [task["id"]]
    assert builder.context(shared)["dependents"] == []
