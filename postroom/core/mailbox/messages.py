"""From what `render_message`, in `lib/render.lua`, gives, to a message in an answer."""

from collections.abc import Iterable
from typing import Any

from postroom.core.mailbox import stored
from postroom.core.mailbox.responses import Message, Task
from postroom.core.mailbox.scripts import Rendered
from postroom.core.mailbox.stored import StoredMessage
from postroom.core.model import times

RETRACTED = "[retracted]"
_PREVIEW_CHARS = 200


def shape_all(found: Iterable[Rendered], now_ms: int, *, full: bool) -> list[Message]:
    return [shape(rendered, now_ms, full=full) for rendered in found]


def shape(rendered: Rendered, now_ms: int, *, full: bool) -> Message:
    sent = stored.decode(rendered)
    body = sent.body + "".join(map(_result, rendered["results"])) if "results" in rendered else sent.body
    message: Message = {
        "id": sent.id,
        "seq": sent.seq,
        "sent_at": times.rfc3339(sent.sent_at_ms),
        "age_seconds": max(0, now_ms - sent.sent_at_ms) // 1000,
        "from": sent.sender,
        "to": list(sent.to),
        "subject": RETRACTED if sent.retracted else _subject(sent.subject, rendered.get("inherited")),
        "thread": sent.thread,
        "kind": sent.kind,
        "priority": sent.priority,
        "in_reply_to": sent.in_reply_to,
        "state": rendered.get("state"),
        "freshness": rendered.get("freshness"),
        "archived": rendered.get("archived", False),
        "retracted": sent.retracted,
        "task": shape_task(rendered["task"], full=full) if "task" in rendered else None,
    }
    if sent.notice:
        message["notice"] = sent.notice
    if "important" in rendered:
        message["important"] = True
    if sent.deliver_at_ms:
        message["deliver_at"] = times.rfc3339(sent.deliver_at_ms)
    if "closed_by" in rendered:
        message["closed_by"] = rendered["closed_by"]
    if full:
        message["body"] = body
        _add_whole(message, sent, rendered)
    else:
        message["preview"] = _preview(body)
    if "receipts" in rendered:
        message["receipts"] = list(rendered["receipts"])
    if "stages" in rendered:
        message["stages"] = rendered["stages"]
    return message


def shape_task(found: dict[str, Any], *, full: bool) -> Task:
    task: Task = {
        "state": found["state"],
        "assignee": found.get("assignee"),
        "attempts": found.get("attempts", 0),
    }
    if "blocked_by" in found:
        task["blocked_by"] = list(found["blocked_by"])
    if "lease_ms" in found:
        task["lease_seconds"] = found["lease_ms"] / 1000
    if "offered_to" in found:
        task["offered_to"] = found["offered_to"]
    if "ready_notice" in found:
        task["ready_notice"] = found["ready_notice"]
    if full:
        task["result"] = found.get("result")
    if "result_preview" in found:
        task["result_preview"] = found["result_preview"]
    if "history" in found:
        task["history"] = [
            move | {"at": times.rfc3339(move["at"]), "note": move.get("note")} for move in found["history"]
        ]
    return task


def _add_whole(message: Message, sent: StoredMessage, rendered: Rendered) -> None:
    message["recipients"] = list(rendered.get("recipients", sent.recipients))
    message["concepts"] = list(sent.concepts)
    message["tickets"] = list(sent.tickets)
    message["sessions"] = list(sent.sessions)
    message["session"] = sent.session
    message["wake"] = sent.wakes
    message["expires_at"] = times.rfc3339(sent.expires_at_ms) if sent.expires_at_ms else None
    if "depends_on" in rendered.get("task", ()):
        message["depends_on"] = list(rendered["task"]["depends_on"])


def _result(found: dict[str, Any]) -> str:
    """A `ready` notice's paragraph for one prerequisite."""
    subject = found["subject"] if isinstance(found.get("subject"), str) else RETRACTED
    heading = f"\n\n## {subject}\n{found['id']} (#{found['seq']}), {found['state']}."
    if "note" not in found:
        return heading
    rest = f"\n[Cut here. The whole result is in #{found['result']}.]" if "cut" in found else ""
    return f"{heading} Its result:\n{found['note']}{rest}"


def _subject(own: str, inherited: str | bool | None) -> str:
    """`inherited` is the parent's subject, for a notice or a reply that has none, or False if that was retracted."""
    if inherited is None:
        return own
    parent = inherited if isinstance(inherited, str) else RETRACTED
    if own:
        return f"{own}: {parent}"
    return parent if parent.lower().startswith("re:") else f"Re: {parent}"


def _preview(body: str) -> str:
    return body if len(body) <= _PREVIEW_CHARS else body[: _PREVIEW_CHARS - 1] + "…"
