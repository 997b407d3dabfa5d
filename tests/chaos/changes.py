"""Checks that each acknowledged change is stored once, and that nothing else is."""

import math
from collections import Counter, defaultdict

from tests.chaos.history import SLACK_SECONDS

_MARK_SHOWS = {
    "read": lambda delivery: delivery.state != "unread",
    "done": lambda delivery: delivery.state == "done",
    "archived": lambda delivery: delivery.archived,
}


_MAIL_EVENTS = ("registered", "sent", "marked", "moved", "granted", "revoked", "retracted")
# These follow from a move, or from the time. The checks of tasks say when they may.
_FOLLOWING = ("offered", "told", "settled")


def exactly_once(what, calls, copies):
    """`calls` are one change's attempts, and `copies` the seqs at which it is stored."""
    if len(copies) > 1:
        yield "duplicate", f"{what} is stored at each of the seqs {copies}"
    elif not copies and any(call.accepted for call in calls):
        yield "lost", f"{what} was acknowledged, and is not in the journal"
    elif copies and not any(call.accepted or call.in_doubt for call in calls):
        yield "unsent", f"{what} was refused or never asked for, and is stored at seq {copies[0]}"


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def sequence(history, outcome):
    for place, seq in enumerate(sorted(event["seq"] for event in outcome.events + outcome.aside), 1):
        if seq != place:
            yield "lost", f"the journal's event number {place} has seq {seq}"
            return
    for event in outcome.events:
        if event["type"] not in _MAIL_EVENTS + _FOLLOWING and "reservation" not in event:
            yield "unsent", f"nobody asked for {event}"


def sends(history, outcome):
    asked = grouped(history.of("send", "resend"), lambda call: call.body["idempotency_key"])
    stored = grouped((m for m in outcome.messages if not m.notice), lambda m: m.body.rpartition(" ")[2])
    for key in asked.keys() | stored.keys():
        yield from exactly_once(f"the send with key {key!r}", asked[key], [m.seq for m in stored[key]])
        if len(stored[key]) == 1:
            for call in asked[key]:
                if call.accepted:
                    yield from _as_sent(call, stored[key][0], outcome.agents)
                elif call.status == 422:
                    yield "bad answer", f"{call} repeats a send that is stored"


def _as_sent(call, message, agents):
    draft, answer = call.body, call.answer
    to = [name for name in agents if name != call.agent] if draft["to"] == ["*"] else draft["to"]
    wanted = message._replace(
        id=answer["id"],
        seq=answer["seq"],
        sender=call.agent,
        recipients=sorted(to),
        kind=draft.get("kind", "note"),
        parent=draft.get("in_reply_to"),
        subject=draft["subject"],
        body=draft["body"],
    )
    if message != wanted:
        yield "altered", f"{wanted} was acknowledged, and is stored as {message}"


def inboxes(history, outcome):
    """The live state lists what the record holds."""
    retracted = {event.get("retracted") for event in outcome.events}
    messages = {message.id: message for message in outcome.messages}
    delivered = {(name, id_): messages[id_] for name, id_ in outcome.delivered}
    for name, id_ in outcome.listed.keys() - delivered.keys():
        yield "unsent", f"{name}'s inbox lists {id_}, which the journal does not deliver to it"
    for (name, id_), message in delivered.items():
        copies = outcome.listed.get((name, id_), [])
        wanted = (message.seq, True, "") if message.seq in retracted else (message.seq, False, message.body)
        if len(copies) != 1:
            yield "duplicate" if copies else "lost", f"{name}'s inbox lists {id_} {len(copies)} times"
        # A `ready` notice is filled in as it is read.
        elif message.notice != "ready" and (copies[0].seq, copies[0].retracted, copies[0].body) != wanted:
            yield "altered", f"{name}'s inbox lists {message} as {copies[0]}"


def marks(history, outcome):
    """A mark that changes nothing writes nothing, so it is held to its effect, and to one event at most."""
    ids = {message.seq: message.id for message in outcome.messages}
    asked = defaultdict(set)
    # An offer makes a task new again, whatever its marks were.
    offers = defaultdict(list)
    for event in (event for event in outcome.events if event["type"] == "offered"):
        for change in event["deliveries"]:
            offers[change["agent"], ids[change["seq"]]].append(history.moment(event) or math.inf)
    for call in history.of("mark"):
        delivery, mark = (call.agent, call.body["ids"][0]), call.body["as"]
        asked[delivery].add(mark)
        undone = any(moment > call.started - SLACK_SECONDS for moment in offers[delivery])
        if call.accepted and not undone and not any(map(_MARK_SHOWS[mark], outcome.listed.get(delivery, []))):
            yield "lost", f"the mark {mark} on {delivery} was acknowledged, and does not show"
    written = Counter(
        (event["by"], ids.get(change["seq"]))
        for event in outcome.events
        if event["type"] == "marked"
        for change in event["deliveries"]
    )
    for delivery, count in written.items():
        if count > len(wanted := asked[delivery]) * (1 + len(offers[delivery])):
            yield "duplicate" if wanted else "unsent", f"{delivery} has {count} marks, for {sorted(wanted)}"


def retractions(history, outcome):
    ids = {message.seq: message.id for message in outcome.messages}
    asked = grouped(history.of("retract"), lambda call: call.target)
    stored = grouped((e for e in outcome.events if "retracted" in e), lambda e: ids.get(e["retracted"]))
    for id_ in asked.keys() | stored.keys():
        yield from exactly_once(f"the retraction of {id_}", asked[id_], [e["seq"] for e in stored[id_]])


def grants(history, outcome):
    """An owner grants and revokes in turn, so the journal must hold just that series."""
    asked = grouped((call for call in history.of("grant", "revoke") if call.accepted), lambda c: c.agent)
    stored = grouped((event for event in outcome.events if "grant" in event), lambda event: event["by"])
    for owner in outcome.agents:
        wanted = [(call.path.rpartition("/")[2], call.action == "grant") for call in asked[owner]]
        found = [(event["grant"]["agent"], event["grant"]["held"]) for event in stored[owner]]
        if found != wanted:
            kind = "lost" if len(found) < len(wanted) else "unsent"
            yield kind, f"{owner} was acknowledged the grants {wanted}, and the journal has {found}"
        if outcome.readers[owner] != [reader for reader, held in wanted[-1:] if held]:
            yield "altered", f"{outcome.readers[owner]} may read {owner}'s inbox, after {wanted[-1:]}"
