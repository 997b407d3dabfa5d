"""The journal's events, as the workers and an export read them."""

import hashlib
from collections.abc import Mapping
from typing import Any

import orjson

from postroom.core.errors import PostroomError
from postroom.core.journal.formats import check_format

Event = dict[str, Any]

# Every key that an event may have. A restore refuses any other, since a replay would pass it over.
ENVELOPE = frozenset(("v", "seq", "type", "at", "by"))
# Those that lib/commit.lua applies.
PARTS = frozenset(
    (
        *("agent", "grant", "session", "message", "deliveries", "retracted", "purged", "webhook", "steps"),
        *("task", "offered", "settled", "closed", "reservation", "upload", "forwards"),
    )
)


class Damaged(PostroomError):
    """Restore the journal from an export: what it holds no longer matches its checksum."""

    code = "journal_damaged"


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
    """The seqs of the messages whose text an event brought, took away, or gave to more agents."""
    offered = event.get("offered", {})
    seqs = (
        "message" in event and event["seq"],
        event.get("retracted"),
        "reached" in offered and offered["seq"],
    )
    return {seq for seq in (*seqs, *event.get("forwards", ())) if seq}


def messages_changed(event: Event) -> set[int]:
    parts = [*event.get("deliveries", ()), *(event[part] for part in ("task", "closed") if part in event)]
    return texts_changed(event) | {part["seq"] for part in parts}
