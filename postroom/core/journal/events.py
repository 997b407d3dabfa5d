"""Journal events, and the messages that they leave, as the workers read them."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import orjson

from postroom.core.errors import PostroomError
from postroom.core.journal import Journal
from postroom.core.names import BROADCAST
from postroom.core.stamps import check_format

Event = dict[str, Any]


class Damaged(PostroomError):
    """Restore the journal from an export: what it holds no longer matches its checksum."""

    code = "journal_damaged"


@dataclass(frozen=True, slots=True)
class StoredMessage:
    """A message as it stands now. `version` grows with every change, `text_version` only with its text."""

    id: str
    seq: int
    version: int
    text_version: int
    sent_at_ms: int
    sender: str
    named: tuple[str, ...]
    broadcast: bool
    states: Mapping[str, str]
    kind: str
    priority: str
    thread: str
    in_reply_to: str | None
    session: str | None
    concepts: tuple[str, ...]
    tickets: tuple[str, ...]
    sessions: tuple[str, ...]
    task_state: str | None
    assignee: str | None
    retracted: bool
    imported: bool
    size: int
    subject: str
    body: str


def checksum(text: str) -> str:
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


def parse(entry: Mapping[str, Any]) -> Event:
    """The event in a script's `{seq, event, sum}`, if it is whole and this version can read it."""
    if checksum(entry.get("event", "")) != entry.get("sum"):
        raise Damaged(
            f"Event {entry['seq']} does not match its checksum. Restore the journal from an export."
        )
    event: Event = orjson.loads(entry["event"])
    check_format(event["v"], what=f"event {entry['seq']}")
    return event


def check_text(event: Event, text: str) -> None:
    if checksum(text) != event["message"]["hash"]:
        raise Damaged(
            f"The text of {event['message']['id']} (event {event['seq']}) does not match its checksum. "
            "Purge that message, or restore the journal from an export."
        )


def parse_with_text(entry: Mapping[str, Any]) -> Event:
    """As `parse`, for an entry that must also have its message's text, unless that was purged."""
    event = parse(entry)
    if "message" in event and not entry.get("purged"):
        check_text(event, entry.get("text", ""))
    return event


def texts_changed(event: Event) -> set[int]:
    """The seqs of the messages whose text an event brought or took away."""
    return {seq for seq in (event["seq"] if "message" in event else None, event.get("retracted")) if seq}


def messages_changed(event: Event) -> set[int]:
    parts = [*event.get("deliveries", ()), *([event["task"]] if "task" in event else ())]
    return texts_changed(event) | {part["seq"] for part in parts}


def load(journal: Journal, seqs: Iterable[int], *, text: Literal["full", "subject"]) -> list[StoredMessage]:
    """The messages among these seqs, in order."""
    return [
        _stored(found, whole=text == "full")
        for found in journal.run("snapshot", seqs=sorted(seqs), text=text)
    ]


def _stored(found: dict[str, Any], *, whole: bool) -> StoredMessage:
    event, state, seq = parse(found), found["state"], found["seq"]
    message, retracted = event["message"], "retracted" in state
    if whole and not retracted:
        check_text(event, found.get("text", ""))
    subject, _, body = found.get("text", "").partition("\0")
    labels = {} if retracted else message
    return StoredMessage(
        id=message["id"],
        seq=seq,
        version=int(state.get("version", seq)),
        text_version=int(state.get("retracted", seq)),
        sent_at_ms=message.get("sent_at", event["at"]),
        sender=message["from"],
        named=tuple(name for name in message["to"] if name != BROADCAST),
        broadcast=BROADCAST in message["to"],
        states={
            field[1:]: bucket.split(":")[1] for field, bucket in sorted(state.items()) if field[0] == "@"
        },
        kind=message["kind"],
        priority=message.get("priority", "normal"),
        thread=message.get("thread", message["id"]),
        in_reply_to=message.get("in_reply_to"),
        session=message.get("session"),
        concepts=tuple(labels.get("concepts", ())),
        tickets=tuple(labels.get("tickets", ())),
        sessions=tuple(labels.get("sessions", ())),
        task_state=state.get("task"),
        assignee=state.get("assignee"),
        retracted=retracted,
        imported=event["type"] == "imported",
        size=message["size"],
        subject=subject,
        body=body,
    )
