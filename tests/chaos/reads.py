"""Checks of what the agents were shown while the faults went on."""

import math
from collections import defaultdict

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

    for call in history.of("get", "context", "mark", "retract", "heartbeat", *MOVES):
        if call.status == 404:
            message = messages.get(id_ := call.body["ids"][0] if call.action == "mark" else call.target)
            if not message or call.agent in (message.sender, "operator") or had_arrived(call, message):
                yield "lost", f"{call.agent} got 404 for {id_} at {call.ended}, after its ack"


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
