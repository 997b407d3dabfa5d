"""Checks of tasks: each move is stored once, one agent holds a task at a time, and none is early or stranded."""

from collections import Counter

from tests.chaos.changes import exactly_once, grouped
from tests.chaos.history import MOVES
from tests.chaos.ledger import HELD, OPEN, Ledger, mover

# Postroom makes these moves by itself.
_UNASKED = ("lapsed", "unblocked", "expired")
_DIRECTIONS = ("taken_back", "handed_over", "started", "canceled")


def moves(history, outcome):
    """A move has no idempotency key. A resend may be stored again only if what it expects has come about again."""
    asked, stored = grouped(history.of(*MOVES), lambda call: call.body["note"]), {}
    for event, task, note in _asked_moves(outcome):
        # A move that nobody is told of leaves no note.
        if "message" not in event:
            note = next(
                (n for n, calls in asked.items() if n not in stored and _is(calls, event, task)), None
            )
        if note or event["task"]["move"] != "claimed":
            stored.setdefault(note, []).append((event, task.id, task.state, len(task.claims)))
    for note in asked.keys() | stored.keys():
        calls, copies = asked[note], stored.get(note, [])
        seqs = [event["seq"] for event, *_ in copies]
        again = max(0, sum(call.accepted or call.in_doubt for call in calls) - 1)
        yield from exactly_once(f"the move with note {note!r}", calls, seqs[:1] + seqs[1 + again :])
        for copy in copies if calls else ():
            yield from _as_asked(calls[-1], *copy)


def _asked_moves(outcome):
    bodies = {message.seq: message.body for message in outcome.messages}
    for event, task in Ledger().moves(outcome.events):
        if event["type"] == "moved" and event["task"]["move"] not in _UNASKED:
            note = bodies.get(event["seq"], "").rpartition("\n")[2]
            yield event, task, note if note.isdigit() else None


def _is(calls, event, task):
    call, possible = calls[0], any(call.accepted or call.in_doubt for call in calls)
    return possible and (call.agent, call.target, call.body["expected"]) == (
        mover(event),
        task.id,
        task.state,
    )


def _as_asked(call, event, id_, before, attempts):
    move, body = event["task"], call.body
    answer = call.answer if call.accepted else move
    found = (mover(event), id_, set(move.get("to", ())), move["state"], move.get("assignee"))
    if found != (call.agent, call.target, set(body.get("to", ())), answer["state"], answer.get("assignee")):
        yield "altered", f"{call} is stored as {event}"
    if before != body["expected"] or body.get("attempt") not in (None, attempts):
        yield "two assignees", f"{call} moved a task that was {before}, in its attempt {attempts}"


def claims(history, outcome):
    """A claim of the next task has no note. The answer's attempt says which of the task's claims it is."""
    tasks = Ledger.of(outcome.events)
    stored = {
        (task.id, len(task.claims) + 1): mover(event)
        for event, task, note in _asked_moves(outcome)
        if event["task"]["move"] == "claimed" and not note
    }
    # A request that got no yes or no may have claimed a task after its resend found none.
    doubtful = Counter()
    for calls in grouped(history.of("claim"), lambda call: call.body["idempotency_key"]).values():
        given = {(call.answer["task"]["id"], call.answer["attempt"]) for call in calls if call.mail}
        doubtful[calls[0].agent] += not given and any(call.in_doubt for call in calls)
        if len(given) > 1:
            yield "duplicate", f"{calls[0]} and its resends were given {given}"
        for id_, attempt in given:
            if stored.pop((id_, attempt), None) != calls[0].agent:
                yield "lost", f"{calls[0].agent} was given attempt {attempt} of {tasks.get(id_)}"
    for name in Counter(stored.values()) - doubtful:
        yield "unsent", f"{name} was never given {[claim for claim, by in stored.items() if by == name]}"


def rules(history, outcome):
    """`moves` and `claims` find every acknowledged claim in the journal, so this covers what agents were told."""
    for event, task in Ledger().moves(outcome.journal()):
        move = event["task"]["move"]
        if task.state not in OPEN:
            yield "altered", f"{event} follows the end of {task}"
        elif not _may_move(mover(event), move, task):
            yield "two assignees", f"{event} follows {task}"
        if (move in ("claimed", "unblocked") and task.awaited) or (move == "claimed" and not task.delivered):
            yield "too early", f"{event} moves {task}, which waits for {task.awaited or 'its delivery'}"


def _may_move(by, move, task):
    if move in _DIRECTIONS:
        return by in (task.sender, "operator")
    if move == "claimed":
        return task.state == "submitted" and by in task.offered_to
    if task.state in HELD:
        return by == task.assignee or move in _UNASKED
    return move not in ("completed", "failed", "lapsed")


def deliveries(history, outcome):
    due = {
        event["seq"]: event["message"].get("deliver_at", 0) for event in outcome.events if "message" in event
    }
    for event in outcome.events:
        for seq in {delivery["seq"] for delivery in event.get("deliveries", ())} & due.keys():
            if event["at"] < due.pop(seq):
                yield "too early", f"{event} delivers mail before its time"


def as_listed(history, outcome):
    tasks = Ledger.of(outcome.events)
    for (name, id_), (listed, *_) in outcome.listed.items():
        if task := tasks.get(id_):
            shown = (*map(listed.task.get, ("state", "assignee", "attempts")), "blocked_by" in listed.task)
            if shown != (task.state, task.assignee, len(task.claims), task.blocked):
                yield "altered", f"{name} sees {listed.task}, and the journal has {task}"


def stranded(outcome):
    """Once every deadline has passed, nothing may still wait for Postroom."""
    events = outcome.journal()
    told = {e["message"]["in_reply_to"] for e in events if e.get("message", {}).get("notice") == "blocked"}
    for task in Ledger.of(events).values():
        if task.blocked and not task.awaited:
            yield "unfinished", f"{task} is blocked, and its prerequisites are completed"
        ended = [one.id for one in task.prerequisites if one.state not in (*OPEN, "completed")]
        if task.blocked and ended and task.id not in told:
            yield "unfinished", f"the sender of {task} was not told of the end of {ended}"
        if task.state in HELD and task.claims[-1].lease_seconds:
            yield "unfinished", f"the lease of {task} has not lapsed"
    settled = {id_ for _, id_ in outcome.delivered}
    stopped = {event.get("retracted") or event.get("task", {}).get("seq") for event in outcome.events}
    for message in outcome.messages:
        if message.recipients and message.id not in settled and message.seq not in stopped:
            yield "unfinished", f"{message} was never delivered"
