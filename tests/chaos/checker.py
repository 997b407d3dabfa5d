"""Holds a history against what Postroom has stored. A finding is a kind and a description."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from tests.chaos import changes, clerks, leases, reads, reservations, tasks
from tests.chaos.history import MOVES, SLACK_SECONDS
from tests.chaos.outcome import pages
from tests.support.stack import eventually

# The long run leaves some 300,000 messages to embed.
_SETTLE_SECONDS = 3 * 3600
_STAGES = {"graph": ("graph", "concepts"), "index": ("index",)}
# These name the mail that moved before a view had taken it in. A backfill must follow by itself.
_GAPS = {"graph": ("postroom:gap:graph",), "index": ("postroom:gap:index", "postroom:gap:vectors")}
# The refusals that the agents' own races and trespasses earn.
_REFUSALS = {
    "send": {404, 507},
    **{move: {409, 507} for move in MOVES},
    "move": {403, 404, 409, 507},
    "claim": {507},
    "heartbeat": {409},
    "reserve": {409, 507},
    "release": {404},
    "grant": {507},
    # `reads.readable_at_the_ack` says when a 404 is earned.
    # A full journal takes no old mail back.
    "mark": {404, 507},
    "retract": {507},
    "get": {404},
    "context": {404},
    "list": {403},
}


def check_mail(history, outcome):
    checks = (
        _answers,
        changes.sequence,
        changes.sends,
        changes.inboxes,
        changes.marks,
        changes.retractions,
        changes.grants,
        tasks.moves,
        tasks.claims,
        tasks.rules,
        tasks.deliveries,
        tasks.as_listed,
        leases.lapses,
        leases.late_heartbeats,
        reservations.holders,
        reservations.freed_with_their_tasks,
        reads.sightings,
        reads.readable_at_the_ack,
        reads.whole_pages,
        clerks.times,
    )
    return [finding for check in checks for finding in check(history, outcome)]


def check_views(api, journal, message_count, emptied):
    """Once its stages have caught up, each view must match the journal, with no repair asked for."""
    with ThreadPoolExecutor() as pool:
        both = pool.map(lambda view: list(_verify(api, journal, view, message_count, emptied)), _STAGES)
        findings = [finding for some in both for finding in some]
    dead = api.operator.ok("GET", "/dead-letters")["dead_letters"]
    if not dead:
        api.settle()
    return findings + [("dead letter", str(letter)) for letter in dead]


def _answers(history, outcome):
    for call in history.calls:
        expected = call.accepted or call.in_doubt or call.status in _REFUSALS.get(call.action, ())
        expected = expected or _time_had_passed(history, call) or _parent_had_not_come(history, outcome, call)
        if call.status == 500 or not expected:
            yield "bad answer", str(call)


def _parent_had_not_come(history, outcome, call):
    """A sender may read its scheduled mail, but not reply to it until it is delivered."""
    if call.status != 409 or call.answer["code"] != "not_delivered":
        return False
    came = [event for (_, id_), event in outcome.delivered.items() if id_ == call.body["in_reply_to"]]
    moments = (history.moment(event) for event in came)
    scheduled = all(event.get("message", {}).get("id") != call.body["in_reply_to"] for event in came)
    return scheduled and all(not moment or moment > call.started - SLACK_SECONDS for moment in moments)


def _time_had_passed(history, call):
    if call.status != 422 or "deliver_at" not in call.body:
        return False
    due = history.moment({"at": datetime.fromisoformat(call.body["deliver_at"]).timestamp() * 1000})
    return not due or due < call.ended + SLACK_SECONDS or history.clock_was_wrong(call.started, call.ended)


def _verify(api, journal, view, message_count, emptied):
    def jobs():
        return [job for job in pages(api.operator, "/jobs", "jobs") if job["view"] == view]

    def caught_up():
        stages = api.status()["stages"]
        lagging = journal.exists(*_GAPS[view]) or any(stages[stage]["lag"] for stage in _STAGES[view])
        return not lagging and all(job["state"] != "running" for job in jobs())

    eventually(caught_up, _SETTLE_SECONDS, every_seconds=0.5)
    if view in emptied and not any(job["kind"] == "backfill" for job in jobs()):
        yield "view", f"the {view} was emptied, and no backfill followed"
    api.operator.ok("POST", "/jobs", {"kind": "verify", "view": view})
    eventually(caught_up, _SETTLE_SECONDS, every_seconds=0.5)
    job = next(job for job in jobs() if job["kind"] == "verify")
    receipt = job["receipt"]
    for kind in ("missing", "extra", "damaged"):
        yield from (("view", f"{kind}: {fault}") for fault in receipt[kind])
    if (job["state"], receipt["checked"]) != ("done", message_count):
        yield "view", f"verify {view} checked {receipt['checked']} of {message_count}: {job['error']}"
