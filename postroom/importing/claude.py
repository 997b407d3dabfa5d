"""Reading a Claude Code team's `inboxes/NAME.json`: an array of the messages that were sent to NAME."""

import contextlib
import json
import re
from pathlib import Path
from typing import Any

from postroom.core.errors import InvalidRequest
from postroom.core.mailbox.import_record import ImportRecord
from postroom.core.model import names
from postroom.importing import jsonl, values
from postroom.importing.history import History

FOLDER = "inboxes"
_KEPT = frozenset(("from", "text", "timestamp", "read", "summary"))
_STATES = dict.fromkeys(("true", "1", "yes"), "read") | dict.fromkeys(("false", "0", "no", ""), "unread")
# A subject is part of what identifies a message, so changing how one is made would double a history.
_SUBJECT_CHARS = 120
_NOT_IN_NAMES = re.compile(r"[^\w\x80-\U0010ffff-]")


def is_inbox(path: Path, text: str) -> bool:
    """Goes by the first object that can be read. A history of our own has `body` and `to`."""
    for _, piece in jsonl.pieces(text):
        with contextlib.suppress(InvalidRequest):
            found = jsonl.fields_of(piece).keys()
            if "body" in found or not found >= {"from", "text"}:
                return False
            return path.absolute().parent.name.lower() == FOLDER or (
                "to" not in found and jsonl.is_array(text)
            )
    return False


def recipient(path: Path) -> str:
    if path.suffix.lower() != ".json":
        raise InvalidRequest("A team's inbox takes its recipient from its name. Give it as a file NAME.json.")
    try:
        return names.agent_name(path.stem.replace(".", "-"))
    except ValueError as error:
        raise InvalidRequest(f"Rename this inbox after its recipient: {error}.") from None


def add(history: History, place: str, piece: str, to: str) -> None:
    """A message is known by its content. Its position would not do, since Claude Code removes delivered ones."""
    fields = jsonl.fields_of(piece)
    history.add(place, _record(fields, to))
    history.left_out.update(fields.keys() - _KEPT)


def _record(fields: dict[str, Any], to: str) -> ImportRecord:
    text, sender, read = fields.get("text"), fields.get("from"), fields.get("read")
    if not isinstance(text, str):
        raise InvalidRequest("Its `text` is missing, or is not text. Give it one, or remove the message.")
    if not (state := _STATES.get("" if read is None else str(read).strip().lower())):
        raise InvalidRequest("Its `read` is neither true nor false. Make it one of them.")
    return values.record(
        {
            "from": _name(sender) if isinstance(sender, str) else sender,
            "to": to,
            "subject": _subject(fields.get("summary"), text),
            "body": text,
            "sent_at": fields.get("timestamp"),
            "state": state,
        }
    )


def _name(sender: str) -> str:
    """`Code Reviewer` and `code-reviewer@team` are the teammate whose inbox is `code-reviewer.json`."""
    return _NOT_IN_NAMES.sub("-", sender.strip().removeprefix("@").partition("@")[0])


def _subject(summary: Any, text: str) -> str:
    source = summary if isinstance(summary, str) and summary.strip() else _notice(text) or text
    line = " ".join(source.strip().partition("\n")[0].replace("\0", " ").split())
    # JavaScript may have cut a summary in the middle of a character.
    line = line.encode(errors="replace").decode()
    return line if len(line) <= _SUBJECT_CHARS else f"{line[: _SUBJECT_CHARS - 1]}…"


def _notice(text: str) -> str | None:
    """What Claude Code itself sends is a JSON object with a `type`, such as `idle_notification`."""
    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(text):
            case {"type": str(kind), "subject": str(subject)}:
                return f"{kind.replace('_', ' ').capitalize()}: {subject}"
            case {"type": str(kind)}:
                return kind.replace("_", " ").capitalize()
    return None
