"""Reading AMQ's mail roots, where one message has a copy under its sender and under each recipient."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from postroom.core.config import textfiles
from postroom.core.errors import InvalidRequest
from postroom.core.mailbox.import_record import ImportRecord
from postroom.core.model import names
from postroom.importing import values
from postroom.importing.history import Entry, History
from postroom.importing.progress import Progress, each

# In this order, so that a message caught between `new` and `cur` is read.
BOXES = {"outbox/sent": None, "inbox/new": "unread", "inbox/cur": "read"}
_KINDS = {
    "question": "question",
    "review_request": "question",
    "todo": "task",
    "answer": "answer",
    "review_response": "answer",
}
_RENAMED = {"created": "sent_at", "labels": "concepts"}
_KEPT = ("id", "from", "to", "thread", "subject", "priority", *_RENAMED)
_FILE = re.compile(r"\s*---json[ \t]*\r?\n(?P<header>.*?)\n---[ \t]*(?:\r?\n|\Z)(?P<body>.*)", re.DOTALL)


def read(history: History, base: Path, folders: Iterable[Path], progress: Progress) -> None:
    """`folders` are named `agents`. Sessions are read together, since a message between two has a copy in each."""
    files = [found for folder in folders for found in _files(history, base, folder)]
    for path, owner, state in each(files, "Reading files", progress):
        with history.refusing(place := path.relative_to(base).as_posix()):
            header, body = _split(textfiles.decode(path.read_bytes(), errors="surrogateescape"))
            record = _record(header, body)
            history.add(place, _held_by(record, owner, state) if state else record)
            history.left_out.update(header.keys() - {*_KEPT, "kind", "refs", "schema"})
    # Copies are how AMQ delivers. They are not duplicates to report.
    history.repeats = 0
    history.entries |= {
        record_id: Entry(entry.place, entry.record.model_copy(update={"kind": "answer"}))
        for record_id, entry in history.entries.items()
        if _inherited_todo(entry.record, history.entries)
    }


def _inherited_todo(record: ImportRecord, entries: dict[str, Entry]) -> bool:
    """Whether it is a `todo` only because `amq reply` copied that kind. One that passes work on is a real one."""
    if record.kind != "task" or not record.in_reply_to:
        return False
    says_reply = (record.subject or "").lower().startswith("re:")
    if not (entry := entries.get(record.in_reply_to)):
        return says_reply
    parent = entry.record
    answered = parent.to if parent.sender == record.sender else [parent.sender]
    if parent.kind != "task" or not set(record.to) <= set(answered):
        return False
    # Whoever gave the work may follow it with more, under a new subject.
    above = entries.get(parent.in_reply_to or "")
    giver = above.record.sender if above and above.record.kind == "task" else parent.sender
    return says_reply or record.sender not in (giver, parent.sender)


def _files(history: History, base: Path, folder: Path) -> Iterator[tuple[Path, str, str | None]]:
    for agent in sorted(path for path in folder.iterdir() if path.is_dir()):
        for box, state in BOXES.items():
            try:
                paths = sorted((agent / box).iterdir())
            except FileNotFoundError:
                continue
            except OSError as error:
                detail = f"Cannot list it: {error.strerror}. Mend that, and import again."
                history.refuse((agent / box).relative_to(base).as_posix(), detail)
                continue
            for path in paths:
                if path.suffix.lower() == ".md" and not path.name.startswith("."):
                    yield path, agent.name, state


def _split(text: str) -> tuple[dict[str, Any], str]:
    values.check_decoded(text)
    if not (parts := _FILE.fullmatch(text)):
        raise InvalidRequest(
            "It is no AMQ message. Write a line ---json, the header, a line ---, then the body."
        )
    try:
        return values.named(values.DECODER.decode(parts["header"])), parts["body"]
    except (json.JSONDecodeError, RecursionError) as error:
        raise InvalidRequest(f"Its header is not JSON ({error}). Mend it, and import again.") from None


def _record(header: dict[str, Any], body: str) -> ImportRecord:
    if not str(header.get("id") or "").strip():
        raise InvalidRequest("Its header has no `id`, which ties a message's copies together. Give it one.")
    fields = {_RENAMED.get(name, name): header[name] for name in _KEPT if name in header}
    refs = header.get("refs") or None
    return values.record(
        fields
        | {
            "subject": header.get("subject") or "",
            "body": body,
            "kind": _KINDS.get(str(header.get("kind")).strip().lower(), "note"),
            # A reply's refs are its parent's, and then its parent.
            "in_reply_to": refs[-1] if isinstance(refs, list) else refs,
        }
    )


def _held_by(record: ImportRecord, folder: str, state: str) -> ImportRecord:
    try:
        owner = names.agent_name(folder)
    except ValueError as error:
        raise InvalidRequest(f"Rename its agent's folder: {error}.") from None
    if owner not in record.to and names.BROADCAST not in record.to:
        raise InvalidRequest(
            f"It lies in the inbox of {owner}, who is not in its `to`. Add them, or remove it."
        )
    return record.model_copy(update={"state": {owner: state}})
