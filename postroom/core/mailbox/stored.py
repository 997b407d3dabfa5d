"""The one way that Python reads a message: from what `read_message`, in `lib/messages.lua`, gives."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import orjson

from postroom.core.journal import events, portions
from postroom.core.journal.blocking import Journal
from postroom.core.mailbox import scripts
from postroom.core.model.names import BROADCAST
from postroom.core.model.vocabulary import Kind, Priority


class StoredMessage(NamedTuple):
    """A message as it stands now, whoever reads it. A retracted one has no text, concepts, tickets or sessions."""

    id: str
    seq: int
    # The seq of the last event that changed anything about it, and of the last that changed its text or its readers.
    version: int
    text_version: int
    sent_at_ms: int
    sender: str
    # Its addresses as they were written, and the agents that it was delivered to.
    to: Sequence[str]
    recipients: Sequence[str]
    # Each recipient's state. Only `load` fills it in, since a broadcast may have thousands.
    states: Mapping[str, str]
    kind: Kind
    priority: Priority
    thread: str
    in_reply_to: str | None
    session: str | None
    concepts: Sequence[str]
    tickets: Sequence[str]
    sessions: Sequence[str]
    notice: str | None
    wakes: bool
    expires_at_ms: int | None
    deliver_at_ms: int | None
    depends_on: Sequence[str]
    task_state: str | None
    assignee: str | None
    retracted: bool
    imported: bool
    size: int
    subject: str
    body: str

    @property
    def named(self) -> list[str]:
        return [name for name in self.to if name != BROADCAST]

    @property
    def broadcast(self) -> bool:
        return BROADCAST in self.to


def decode(found: Mapping[str, Any]) -> StoredMessage:
    """It checks no checksum, so that one damaged message does not hide the rest of a page."""
    return _message(found, orjson.loads(found["event"]))


def load(journal: Journal, seqs: Iterable[int], *, full: bool) -> list[StoredMessage]:
    """For a view: the messages among these seqs, in order. Without `full` they have no body. Raises Damaged."""
    return [message for page in pages(journal, seqs, full=full) for message in page]


def pages(journal: Journal, seqs: Iterable[int], *, full: bool) -> Iterator[list[StoredMessage]]:
    """As `load`, a page at a time: 200 messages, 512 KiB or about 5,000 deliveries, and one message more."""
    read = portions.each(journal.run, sorted(seqs), lambda some: scripts.load_messages(seqs=some, full=full))
    for portion in read:
        yield [_checked(found, full=full) for found in portion]


def _checked(found: Mapping[str, Any], *, full: bool) -> StoredMessage:
    event = events.parse(found)
    if full and "retracted" not in found:
        events.check_text(event, found.get("text", ""))
    return _message(found, event)


def _message(found: Mapping[str, Any], event: events.Event) -> StoredMessage:
    sent, seq, task = event["message"], event["seq"], found.get("task", {})
    subject, _, body = found.get("text", "").partition("\0")
    labels = {} if "retracted" in found else sent
    return StoredMessage(
        id=sent["id"],
        seq=seq,
        version=found.get("version", seq),
        text_version=max(found.get("retracted", seq), found.get("reached", seq)),
        sent_at_ms=sent.get("sent_at", event["at"]),
        sender=sent["from"],
        to=sent["to"],
        recipients=sent.get("recipients", sent["to"]),
        states=_states(found.get("fields", {})),
        kind=sent["kind"],
        priority=sent.get("priority", "normal"),
        thread=sent.get("thread", sent["id"]),
        in_reply_to=sent.get("in_reply_to"),
        session=sent.get("session"),
        concepts=labels.get("concepts", ()),
        tickets=labels.get("tickets", ()),
        sessions=labels.get("sessions", ()),
        notice=sent.get("notice"),
        wakes=sent.get("wake") == "all" or ("wake" in sent and sent["to"] != [BROADCAST]),
        expires_at_ms=sent.get("expires_at"),
        deliver_at_ms=sent.get("deliver_at"),
        depends_on=sent.get("depends_on", ()),
        task_state=task.get("state"),
        assignee=task.get("assignee"),
        retracted="retracted" in found,
        imported=event["type"] == "imported",
        size=sent["size"],
        subject=subject,
        body=body,
    )


def _states(fields: Mapping[str, str]) -> dict[str, str]:
    """The field `@NAME` holds that recipient's bucket, whose second part is its state."""
    return {field[1:]: bucket.split(":")[1] for field, bucket in sorted(fields.items()) if field[0] == "@"}
