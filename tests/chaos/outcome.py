"""What Postroom holds once the agents have stopped, read through the API a page at a time."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from tests.chaos import clerks


class Stored(NamedTuple):
    id: str
    seq: int
    sender: str
    recipients: list
    kind: str
    parent: str | None
    subject: str
    body: str
    notice: str | None


class Listed(NamedTuple):
    seq: int
    state: str
    archived: bool
    retracted: bool
    body: str
    task: dict | None


@dataclass
class Outcome:
    agents: list
    # The journal's events, and the messages among them.
    events: list = field(default_factory=list)
    messages: list = field(default_factory=list)
    # The events of the clerks' work, which are in neither list.
    aside: list = field(default_factory=list)
    # By (agent, id), the event that delivered the message to it.
    delivered: dict = field(default_factory=dict)
    # By (agent, id), each time that the agent's inbox lists the message.
    listed: dict = field(default_factory=lambda: defaultdict(list))
    # By agent, those who may read its inbox.
    readers: dict = field(default_factory=dict)

    def journal(self):
        return sorted(self.events + self.aside, key=lambda event: event["seq"])


def read(api, callers):
    outcome, ids, aside = Outcome(list(callers)), {}, set()
    for entry in pages(api.operator, "/journal", "entries"):
        event = orjson.loads(entry["event"])
        if (
            event.keys() & {"steps", "upload"}
            or f'"{clerks.PREFIX}' in entry["event"]
            or event.get("task", {}).get("seq") in aside
        ):
            outcome.aside.append(event)
            aside.add(event["seq"])
            continue
        outcome.events.append(event)
        if "message" in event:
            outcome.messages.append(message := _stored(event, entry.get("text", "")))
            ids[message.seq] = message.id
            if "deliver_at" not in event["message"]:
                outcome.delivered |= {(name, message.id): event for name in message.recipients}
        for delivery in event.get("deliveries", ()):
            outcome.delivered.setdefault((delivery["agent"], ids[delivery["seq"]]), event)
    for name, caller in callers.items():
        outcome.readers[name] = caller.ok("GET", "/permissions")["read_inbox"]
        for archived in (False, True):
            for message in pages(caller, "/messages", "messages", archived=archived, full=True, limit=200):
                outcome.listed[name, message["id"]].append(Listed(*map(message.get, Listed._fields)))
    return outcome


def _stored(event, text):
    message, (subject, _, body) = event["message"], text.partition("\0")
    return Stored(
        id=message["id"],
        seq=event["seq"],
        sender=message["from"],
        recipients=sorted(message.get("recipients", message["to"])),
        kind=message["kind"],
        parent=message.get("in_reply_to"),
        subject=subject,
        body=body,
        notice=message.get("notice"),
    )


def pages(caller, path, items, **filters):
    cursor = None
    while True:
        page = caller.ok("GET", path, cursor=cursor, **filters)
        yield from page[items]
        if not (cursor := page["next_cursor"]):
            return
