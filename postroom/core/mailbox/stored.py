"""The one way that Python reads a message: from what `read_message`, in `lib/messages.lua`, gives."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from postroom.core.attachments.responses import Attachment
from postroom.core.journal import events, portions
from postroom.core.journal.blocking import Journal
from postroom.core.mailbox import scripts
from postroom.core.model import names
from postroom.core.model.vocabulary import Kind, Priority


class StoredMessage(NamedTuple):
    """A message as it stands now, whoever reads it. A retracted one has no text, labels, links or attachments."""

    id: str
    seq: int
    # The seq of the last event that changed anything about it, and of the last that changed its text or its readers.
    version: int
    text_version: int
    sent_at_ms: int
    sender: str
    # Its addresses as they were written, and the agents that it was delivered to.
    to: Sequence[str]
    cc: Sequence[str]
    recipients: Sequence[str]
    # Each recipient's state, and the groups that have it. Only `load` fills these in, since there may be thousands.
    states: Mapping[str, str]
    groups: Sequence[str]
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
    attachments: Sequence[Attachment]
    forward: str | None
    supersedes: str | None
    # What it forwards, then what that forwards, through the first that is retracted. `load` needs `full` for it.
    forwarded: Sequence["StoredMessage"]
    # At least the bytes that those added to its body, when it was sent.
    forwards_size: int

    @property
    def broadcast(self) -> bool:
        return any(map(names.is_broadcast, self.to))

    @property
    def readers(self) -> list[str]:
        """The inboxes that hold it. As in the access rule, a group's is one."""
        return [*self.states, *self.groups]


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
    subject, _, rest = found.get("text", "").partition("\0")
    states = _states(found["fields"]) if "fields" in found else {}
    labels = {} if "retracted" in found else sent
    return StoredMessage(
        id=sent["id"],
        seq=seq,
        version=found.get("version", seq),
        text_version=max(found.get("retracted", seq), found.get("reached", seq)),
        sent_at_ms=sent.get("sent_at", event["at"]),
        sender=sent["from"],
        to=sent["to"],
        cc=sent.get("cc", ()),
        recipients=[*sent.get("recipients", sent["to"]), *sent.get("copied", ())],
        states={name: state for name, state in states.items() if not names.is_group(name)},
        groups=[name for name in states if names.is_group(name)],
        kind=sent["kind"],
        priority=sent.get("priority", "normal"),
        thread=sent.get("thread", sent["id"]),
        in_reply_to=sent.get("in_reply_to"),
        session=sent.get("session"),
        concepts=labels.get("concepts", ()),
        tickets=labels.get("tickets", ()),
        sessions=labels.get("sessions", ()),
        notice=sent.get("notice"),
        wakes=sent.get("wake") == "all" or ("wake" in sent and not all(map(names.is_broadcast, sent["to"]))),
        expires_at_ms=sent.get("expires_at"),
        deliver_at_ms=sent.get("deliver_at"),
        depends_on=sent.get("depends_on", ()),
        task_state=task.get("state"),
        assignee=task.get("assignee"),
        retracted="retracted" in found,
        imported=event["type"] == "imported",
        size=sent["size"],
        subject=subject,
        body=rest.partition("\0")[0],
        attachments=_attachments(found["listing"]) if "listing" in found else (),
        forward=labels.get("forward"),
        supersedes=labels.get("supersedes"),
        forwarded=[decode(one) for one in found["forwarded"]] if "forwarded" in found else (),
        forwards_size=sent.get("forwards_size", 0),
    )


def _attachments(listing: str) -> list[Attachment]:
    # `verify` names a damaged text.
    with suppress(orjson.JSONDecodeError):
        return list(orjson.loads(listing))
    return []


def _states(fields: Mapping[str, str]) -> dict[str, str]:
    """The field `@NAME` holds that recipient's bucket, whose second part is its state."""
    return {field[1:]: bucket.split(":")[1] for field, bucket in sorted(fields.items()) if field[0] == "@"}
