"""Checks of what the agents were shown while the faults went on."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import accumulate
from urllib.parse import parse_qsl

from tests.chaos.history import MOVES, SLACK_SECONDS


def sightings(history, outcome):
    """All that was shown is in the journal still, and the access rule allowed it at some moment of the call."""
    messages, spans = {message.id: message for message in outcome.messages}, _grant_spans(history)
    retractions = _retraction_spans(history)

    arrivals = defaultdict(dict)
    for (name, id_), event in outcome.delivered.items():
        arrivals[id_][name] = (history.moment(event) or -math.inf) - SLACK_SECONDS

    def allowed(call, message):
        owners = [name for name, moment in arrivals[message.id].items() if moment <= call.ended]
        return call.agent in (message.sender, *owners) or any(
            start <= call.ended and call.started <= end
            for owner in owners
            for start, end in spans[owner, call.agent]
        )

    for call in history.calls:
        for id_, shown in _shown(call) if call.accepted else ():
            if not (message := messages.get(id_)):
                yield "lost", f"{call.agent} saw {id_} in {call.path}, and it is not in the journal"
            elif not allowed(call, message):
                yield "leak", f"{call.agent} saw {message} in {call.method} {call.path} at {call.ended}"
            elif shown and not _same(call, shown, message, messages, retractions):
                yield "altered", f"{call.agent} saw {message} as {shown}"


def readable_at_the_ack(history, outcome):
    """An agent asks only for ids that a send or a read has given. Scheduled mail is readable once it is delivered."""
    messages = {message.id: message for message in outcome.messages}

    def had_arrived(call, message):
        if not (event := outcome.delivered.get((call.agent, message.id))):
            return False
        return (
            event["seq"] == message.seq or (history.moment(event) or math.inf) + SLACK_SECONDS < call.started
        )

    for call in history.of("get", "context", "mark", "retract", "heartbeat", "send", *MOVES):
        if call.status == 404:
            message = messages.get(id_ := _asked_for(call))
            if not message or call.agent in (message.sender, "operator") or had_arrived(call, message):
                yield "lost", f"{call.agent} got 404 for {id_} at {call.ended}, after its ack"


def whole_pages(history, outcome):
    """A page of an agent's own mail has all that was acknowledged before the request, between its two cursors."""
    sends = sorted((call for call in history.of("send") if call.accepted), key=lambda call: call.ended)
    seqs = [call.answer["seq"] for call in sends]
    moments, newest = [call.ended for call in sends], [0, *accumulate(seqs, max)]
    boxes = _surely_listed(history, zip(sends, seqs, strict=True))
    for call in history.of("list"):
        asked = dict(parse_qsl(call.path.partition("?")[2]))
        if not call.accepted or "box" not in asked:
            continue
        page, box = call.answer, boxes[call.agent, asked["box"]]
        stored = bisect_right(box, newest[bisect_left(moments, call.started)])
        end = min(stored, bisect_left(box, int(asked.get("cursor", 2**62))))
        wanted = box[bisect_left(box, int(page["next_cursor"] or 0)) : end]
        if missing := set(wanted) - {message["seq"] for message in page["messages"]}:
            yield (
                "lost",
                f"{call.agent}'s page {call.path} at {call.ended} lacks the seqs {sorted(missing)[-5:]}",
            )
        elif page["total_exact"] and page["total"] < stored:
            yield (
                "lost",
                f"{call.agent}'s page {call.path} counts {page['total']} of at least {stored} messages",
            )


def _surely_listed(history, sends):
    """By (agent, box), seqs in order. They leave out what may be archived, or may arrive later than it was sent."""
    archived = {
        (call.agent, call.body["ids"][0]) for call in history.of("mark") if call.body["as"] == "archived"
    }
    boxes = defaultdict(list)
    for call, seq in sends:
        answer, places = call.answer, [(call.agent, "outbox")]
        if "deliver_at" not in call.body and call.body.get("kind") != "task":
            places += [
                (name, "inbox") for name in answer["recipients"] if (name, answer["id"]) not in archived
            ]
        for name, box in places:
            boxes[name, box].append(seq)
            boxes[name, "all"].append(seq)
    return defaultdict(list, {place: sorted(set(seqs)) for place, seqs in boxes.items()})


def _asked_for(call):
    if call.action == "send":
        return call.body.get("in_reply_to") or call.body["depends_on"][0]
    return call.body["ids"][0] if call.action == "mark" else call.target


def _shown(call):
    """The ids that an answer shows to be readable, each with the message if it has that too."""
    if call.action == "send" and "in_reply_to" in call.body:
        yield call.body["in_reply_to"], None
    if call.action == "context":
        yield call.target, None
    for message in call.mail:
        yield message["id"], message
        awaited = {*message.get("depends_on", ()), *(message["task"] or {}).get("blocked_by", ())}
        yield from ((id_, None) for id_ in awaited - {"hidden"})


def _same(call, shown, message, messages, retractions):
    def may_show(id_, *, retracted):
        asked, acknowledged = retractions[id_]
        return asked <= call.ended if retracted else call.started <= acknowledged

    text, subjects = shown.get("body", shown.get("preview", message.body)), [message.subject]
    # A notice names its task, unless that has been retracted.
    if message.notice and message.parent:
        names = {False: messages[message.parent].subject, True: "[retracted]"}
        subjects += [
            f"{message.subject}: {name}"
            for retracted, name in names.items()
            if may_show(message.parent, retracted=retracted)
        ]
    cut = "body" not in shown and text.endswith("…") and message.body.startswith(text[:-1])
    whole = shown["retracted"] or (
        shown["subject"] in subjects and (text == message.body or cut or message.notice == "ready")
    )
    return (
        whole
        and may_show(message.id, retracted=shown["retracted"])
        and (shown["seq"], shown["from"]) == (message.seq, message.sender)
    )


def _retraction_spans(history):
    """By message, when its retraction may have taken effect: from the first request to the first ack."""
    spans = defaultdict(lambda: [math.inf, math.inf])
    for call in history.of("retract"):
        span = spans[call.target]
        span[0] = min(span[0], call.started)
        if call.accepted:
            span[1] = min(span[1], call.ended)
    return spans


def _grant_spans(history):
    """By (owner, reader), when a grant may have held: from its first request to its revocation's ack."""
    spans = defaultdict(list)
    for call in history.of("grant", "revoke"):
        held = spans[call.agent, call.path.rpartition("/")[2]]
        if call.action == "grant" and call.attempt == 1:
            held.append([call.started, math.inf])
        elif call.action == "revoke" and call.accepted:
            held[-1][1] = call.ended
    return spans
