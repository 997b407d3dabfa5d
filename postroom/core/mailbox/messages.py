"""From what `lua/lib/views.lua` gives, to a message on the wire."""

from collections.abc import Iterable
from typing import Any

import orjson

from postroom.core import times
from postroom.core.wire import Message, Task

RETRACTED = "[retracted]"
_PREVIEW_CHARS = 200


def shape_all(views: Iterable[dict[str, Any]], now_ms: int, *, full: bool) -> list[Message]:
    return [shape(view, now_ms, full=full) for view in views]


def shape(view: dict[str, Any], now_ms: int, *, full: bool) -> Message:
    event = orjson.loads(view["event"])
    stored, retracted = event["message"], view.get("retracted", False)
    sent_ms = stored.get("sent_at", event["at"])
    subject, _, body = view.get("text", "").partition("\0")
    message: Message = {
        "id": stored["id"],
        "seq": event["seq"],
        "sent_at": times.rfc3339(sent_ms),
        "age_seconds": max(0, now_ms - sent_ms) // 1000,
        "from": stored["from"],
        "to": list(stored["to"]),
        "subject": RETRACTED if retracted else _subject(subject, view.get("inherited")),
        "thread": stored.get("thread", stored["id"]),
        "kind": stored["kind"],
        "priority": stored.get("priority", "normal"),
        "in_reply_to": stored.get("in_reply_to"),
        "state": view.get("state"),
        "freshness": view.get("freshness"),
        "archived": view.get("archived", False),
        "retracted": retracted,
        "task": shape_task(view["task"]) if "task" in view else None,
    }
    if "notice" in stored:
        message["notice"] = stored["notice"]
    if full:
        _add_whole(message, stored, body)
    else:
        message["preview"] = _preview(body)
    if "receipts" in view:
        message["receipts"] = list(view["receipts"])
    if "stages" in view:
        message["stages"] = view["stages"]
    return message


def shape_task(found: dict[str, Any]) -> Task:
    task: Task = {"state": found["state"], "assignee": found.get("assignee")}
    if "history" in found:
        task["history"] = [move | {"at": times.rfc3339(move["at"])} for move in found["history"]]
    return task


def _add_whole(message: Message, stored: dict[str, Any], body: str) -> None:
    labels = {} if message["retracted"] else stored
    message["body"] = body
    message["recipients"] = list(stored.get("recipients", stored["to"]))
    message["concepts"] = labels.get("concepts", [])
    message["tickets"] = labels.get("tickets", [])
    message["sessions"] = labels.get("sessions", [])
    message["session"] = stored.get("session")
    message["wake"] = stored.get("wake") == "all" or ("wake" in stored and stored["to"] != ["*"])
    message["expires_at"] = times.rfc3339(stored["expires_at"]) if "expires_at" in stored else None


def _subject(own: str, inherited: str | bool | None) -> str:
    if inherited is None:
        return own
    parent = inherited if isinstance(inherited, str) else RETRACTED
    return parent if parent.lower().startswith("re:") else f"Re: {parent}"


def _preview(body: str) -> str:
    return body if len(body) <= _PREVIEW_CHARS else body[: _PREVIEW_CHARS - 1] + "…"
