"""Checks of reservations: no path has two holders, each answer is stored, and whoever was refused hears the truth."""

import json

from tests.chaos.ledger import HELD, OPEN, Ledger
from tests.support.model.reservations import Reservation


def _changes(outcome):
    """Each event about a reservation, with the one that it makes or ends, and the live ones in the way of that."""
    known, ends = {}, {}
    for event in outcome.journal():
        if not (part := event.get("reservation")):
            continue
        fields, seq = part.get("fields", {}), part.get("renews") or part.get("ends") or event["seq"]
        if "paths" in fields:
            paths = frozenset(json.loads(fields["paths"]))
            known[seq] = Reservation(event["by"], paths, bool(fields.get("shared")), id=f"RESERVATION:{seq}")
        if one := known.get(seq):
            live = [known[other] for other, end in ends.items() if end > event["at"]]
            yield event, one, list(filter(one.conflicts, live))
        if "expires_at" in fields:
            ends[seq] = fields["expires_at"]
        ends.pop(part.get("ends"), None)


def holders(history, outcome):
    stored, released = {}, set()
    for event, one, in_the_way in _changes(outcome):
        if event["type"] == "reserved":
            stored[one.id] = one
            if in_the_way:
                yield "two holders", f"{one} was given over {in_the_way}"
        elif event["type"] == "refused" and not in_the_way:
            yield "bad answer", f"{one} was refused with nothing in its way"
        elif event["type"] == "unblocked" and in_the_way and history.moment(event):
            yield "bad answer", f"{one} was told that the way is clear of {in_the_way}"
        elif event["reservation"].get("why") == "released":
            released.add(one.id)
    for call in (call for call in history.of("reserve", "release") if call.accepted):
        one = stored.get(call.answer["id"])
        if not one or (one.holder, one.paths) != (call.agent, set(call.answer["paths"])):
            yield "lost", f"the reservation of {call}"
        elif call.action == "release" and one.id not in released:
            yield "lost", f"the release {call}"


def freed_with_their_tasks(history, outcome):
    """The script that lets go of a task frees its reservations, so their events have the time of its move."""
    events, tied = outcome.journal(), {}
    letting_go = {
        event["seq"]
        for event, task in Ledger().moves(events)
        if event["task"]["state"] not in OPEN or (task.state in HELD and event["task"]["state"] not in HELD)
    }
    overdue = {}
    for event in events:
        part = event.get("reservation", {})
        for seq in [seq for seq, at in overdue.items() if at != event["at"]]:
            del overdue[seq]
            yield "unfinished", f"the reservation or refusal {seq} outlived its task"
        if task := part.get("fields", {}).get("task"):
            tied[part.get("renews", event["seq"])] = task
        for group in (tied, overdue):
            group.pop(part.get("ends"), None)
        if event["seq"] in letting_go:
            overdue |= {seq: event["at"] for seq, task in tied.items() if task == event["task"]["seq"]}
    yield from (("unfinished", f"the reservation or refusal {seq} outlived its task") for seq in overdue)


def stranded(outcome):
    """Once every deadline has passed, nothing is reserved, and nobody waits to hear so."""
    left = {}
    for event, one, _ in _changes(outcome):
        left[one.id] = one
        if "ends" in event["reservation"]:
            del left[one.id]
    yield from (("unfinished", f"{one} has not ended") for one in left.values())
