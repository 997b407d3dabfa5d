"""From what `render_message`, in `lib/render.lua`, gives, to a message in an answer."""

from collections.abc import Iterable
from typing import Any

from postroom.core.journal.script import Reply
from postroom.core.mailbox import forwards, stored
from postroom.core.mailbox.responses import Message, Task
from postroom.core.mailbox.scripts import Rendered
from postroom.core.mailbox.stored import StoredMessage
from postroom.core.model import times
from postroom.core.model.naming import Naming

RETRACTED = "[retracted]"
_PREVIEW_CHARS = 200


def shape_all(found: Iterable[Rendered], reply: Reply[Any], *, full: bool) -> list[Message]:
    return [shape(rendered, reply, full=full) for rendered in found]


def shape(rendered: Rendered, reply: Reply[Any], *, full: bool) -> Message:
    """`reply` is the one that brought it, for the time and for how its reader is shown names."""
    sent, naming = stored.decode(rendered), reply.naming
    subject, body = _text(sent, rendered)
    if sent.forwarded:
        body = _with_forwarded(sent, rendered, naming)
    message: Message = {
        "id": sent.id,
        "seq": sent.seq,
        "sent_at": times.rfc3339(sent.sent_at_ms),
        "age_seconds": max(0, reply.now_ms - sent.sent_at_ms) // 1000,
        "from": naming(sent.sender),
        "to": naming.all(sent.to),
        "subject": subject,
        "thread": sent.thread,
        "kind": sent.kind,
        "priority": sent.priority,
        "in_reply_to": sent.in_reply_to,
        "state": rendered.get("state"),
        "freshness": rendered.get("freshness"),
        "archived": rendered.get("archived", False),
        "retracted": sent.retracted,
        "task": shape_task(rendered["task"], naming, full=full) if "task" in rendered else None,
    }
    _add_links(message, sent, rendered, naming)
    if sent.notice:
        message["notice"] = sent.notice
    if "important" in rendered:
        message["important"] = True
    if sent.deliver_at_ms:
        message["deliver_at"] = times.rfc3339(sent.deliver_at_ms)
    if "purged" in rendered:
        message["purged"] = True
    if "closed_by" in rendered:
        message["closed_by"] = naming.mover(rendered["closed_by"])
    if full:
        message["body"] = body
        _add_whole(message, sent, rendered, naming)
    else:
        message["preview"] = _preview(body)
    if "receipts" in rendered:
        message["receipts"] = [one | {"agent": naming(one["agent"])} for one in rendered["receipts"]]
    if "stages" in rendered:
        message["stages"] = rendered["stages"]
    return message


def shape_task(found: dict[str, Any], naming: Naming, *, full: bool) -> Task:
    task: Task = {
        "state": found["state"],
        "assignee": naming(found["assignee"]) if "assignee" in found else None,
        "attempts": found.get("attempts", 0),
    }
    if "blocked_by" in found:
        task["blocked_by"] = list(found["blocked_by"])
    if "lease_ms" in found:
        task["lease_seconds"] = found["lease_ms"] / 1000
    if "offered_to" in found:
        task["offered_to"] = naming.all(found["offered_to"])
    if "ready_notice" in found:
        task["ready_notice"] = found["ready_notice"]
    if full:
        task["result"] = found.get("result")
    if "result_preview" in found:
        task["result_preview"] = found["result_preview"]
    if "history" in found:
        task["history"] = [
            move | {"at": times.rfc3339(move["at"]), "by": naming.mover(move["by"]), "note": move.get("note")}
            for move in found["history"]
        ]
    return task


def _add_links(message: Message, sent: StoredMessage, rendered: Rendered, naming: Naming) -> None:
    if sent.cc:
        message["cc"] = naming.all(sent.cc)
    if "copy" in rendered:
        message["copy"] = True
    if sent.forward:
        message["forward"] = sent.forward
    if sent.supersedes and "sees_superseded" in rendered:
        message["supersedes"] = sent.supersedes
    if "superseded_by" in rendered:
        message["superseded_by"] = rendered["superseded_by"]
    if (sent.attachments or sent.forwarded) and (attachments := forwards.all_attachments(sent)):
        message["attachments"] = attachments


def _add_whole(message: Message, sent: StoredMessage, rendered: Rendered, naming: Naming) -> None:
    message["recipients"] = naming.all(rendered.get("recipients", sent.recipients))
    message["concepts"] = list(sent.concepts)
    message["tickets"] = list(sent.tickets)
    message["sessions"] = list(sent.sessions)
    message["session"] = sent.session
    message["wake"] = sent.wakes
    message["expires_at"] = times.rfc3339(sent.expires_at_ms) if sent.expires_at_ms else None
    if "depends_on" in rendered.get("task", ()):
        message["depends_on"] = list(rendered["task"]["depends_on"])


def _text(sent: StoredMessage, rendered: Rendered) -> tuple[str, str]:
    """A message's subject and body, with what they inherit and point to, but not what it forwards."""
    subject = RETRACTED if sent.retracted else _subject(sent, rendered.get("inherited"))
    return subject, sent.body + "".join(
        map(_result, rendered["results"])
    ) if "results" in rendered else sent.body


def _with_forwarded(sent: StoredMessage, rendered: Rendered, naming: Naming) -> str:
    sections = []
    for one, found in zip(sent.forwarded, rendered["forwarded"], strict=True):
        its_subject, its_body = _text(one, found)
        sections.append(forwards.section(one, sender=naming(one.sender), subject=its_subject, body=its_body))
    return forwards.joined(sent.body, sections)


def _result(found: dict[str, Any]) -> str:
    """A `ready` notice's paragraph for one prerequisite."""
    subject = found["subject"] if isinstance(found.get("subject"), str) else RETRACTED
    heading = f"\n\n## {subject}\n{found['id']} (#{found['seq']}), {found['state']}."
    if "note" not in found:
        return heading
    rest = f"\n[Cut here. The whole result is in #{found['result']}.]" if "cut" in found else ""
    return f"{heading} Its result:\n{found['note']}{rest}"


def _subject(sent: StoredMessage, inherited: str | bool | None) -> str:
    """`inherited` is for a notice, or a reply or forward with no subject. It is False if its source was retracted."""
    if inherited is None:
        return sent.subject
    parent = inherited if isinstance(inherited, str) else RETRACTED
    if sent.subject:
        return f"{sent.subject}: {parent}"
    mark = "Fwd:" if sent.forward and not sent.in_reply_to else "Re:"
    return parent if parent.lower().startswith(mark.lower()) else f"{mark} {parent}"


def _preview(body: str) -> str:
    return body if len(body) <= _PREVIEW_CHARS else body[: _PREVIEW_CHARS - 1] + "…"
