"""Sending a message."""

import asyncio
import functools
import hashlib
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import orjson

from postroom.core.errors import PostroomError, Unconfirmed
from postroom.core.journal.script import ScriptCall
from postroom.core.mailbox import drafts, extras, scripts
from postroom.core.mailbox.requests import Draft
from postroom.core.mailbox.responses import Sent
from postroom.core.model import limits, times
from postroom.core.operation import Call, Tool, ToolResult, Who, operation

_OLD_UNREAD_SECONDS = 0.25


async def _add_message(call: Call, draft: Draft) -> ToolResult:
    """Models seldom give an idempotency key. One is made here, and told to the model if it has to resend."""
    key = draft.idempotency_key or uuid.uuid4().hex
    try:
        sent = await send(call, draft.model_copy(update={"idempotency_key": key}))
    except Unconfirmed as error:
        raise Unconfirmed(f"{error.detail} The idempotency_key is {key}.") from error
    away = sorted(name for name, presence in sent["presence"].items() if presence == "away")
    if_any = {
        "away": away,
        "connected": sorted(name for name, connected in sent["connected"].items() if connected),
        "unread_in_thread": sent["unread_in_thread"],
    }
    shown = {name: value for name, value in sent.items() if name not in ("stages", "presence", *if_any)}
    return shown | {name: value for name, value in if_any.items() if value}


_TOOL = Tool(
    "add_message",
    "Send mail. to and cc take name, name@project, group:NAME or * (all); cc owes nothing. A question stays open "
    "until replied to, a task until it ends. A reply needs only in_reply_to and body; other mail needs to and "
    "subject. Send no mere thanks. forward, supersedes (replaces) and depends_on take message ids. A claim lapses "
    "after lease_seconds of silence. Times are RFC 3339.",
    run=_add_message,
)


@operation("POST /v1/messages", who=Who.AGENT, status=201, tool=_TOOL)
async def send(call: Call, draft: Draft) -> Sent:
    """Send a message. The answer comes once it is on disk."""
    settings = call.settings
    text, fields = drafts.stored_text(settings, draft), drafts.stored_fields(draft)
    if draft.lease_seconds:
        fields["lease_ms"] = limits.lease_ms(settings, draft.lease_seconds)
    more = await extras.prepare(call, draft) if extras.wanted(draft) else None
    script: Callable[..., ScriptCall[scripts.Accepted]] = scripts.send_message
    has_subject = draft.subject is not None
    if more:
        script = functools.partial(scripts.send_with_extras, extras=more.arguments, has_subject=has_subject)
        fields = fields | more.fields
    elif draft.in_reply_to or draft.thread:
        script = functools.partial(scripts.send_in_thread, has_subject=has_subject)
    reply = await call.change(
        script(
            text + more.suffix if more else text,
            message={"id": f"MESSAGE:{uuid.uuid4()}", **fields},
            to=draft.to,
            wake=draft.wake,
            retry_key=draft.idempotency_key,
            fingerprint=draft.idempotency_key and _fingerprint(draft, fields, text, more),
            invite_only=settings.reply_policy == "invite",
            loop_limit=settings.loop_limit,
            sends_per_minute=settings.sends_per_minute,
            has_database=call.database is not None,
        )
    )
    sent, naming = reply.result, reply.naming
    connected = sent.get("connected", ())
    answer: Sent = {
        "id": sent["id"],
        "seq": sent["seq"],
        "status": "sent",
        "sent_at": times.rfc3339(sent["at"]),
        "thread": sent.get("thread", sent["id"]),
        "recipients": naming.all(sent["recipients"]),
        "duplicate": "stages" in sent,
        "stages": sent.get("stages") or {"graph": "pending", "index": "pending"},
        "presence": {naming(name): word for name, word in sent["presence"].items()},
        "connected": {naming(name): name in connected for name in sent["presence"]},
        "unread_in_thread": sent.get("unread_in_thread", 0),
    }
    if "may_have_old_unread" in sent:
        await _count_old_unread(call, answer)
    if draft.deliver_at:
        answer["deliver_at"] = times.rfc3339(fields["deliver_at"])
    if "blocked_by" in sent:
        answer["blocked_by"] = list(sent["blocked_by"])
    return answer


async def _count_old_unread(call: Call, sent: Sent) -> None:
    """The message is on disk, so a database that is down or slow leaves the count as Redis has it."""
    with suppress(PostroomError, TimeoutError):
        async with asyncio.timeout(_OLD_UNREAD_SECONDS):
            counting = scripts.count_unread_in_thread(thread=sent["thread"], sent=sent["seq"])
            sent["unread_in_thread"] = (await call.read(counting)).result


def _fingerprint(draft: Draft, fields: dict[str, Any], text: bytes, more: extras.Extras | None) -> str:
    content = [fields, sorted(set(draft.to or ())), draft.wake, *(more.content if more else ())]
    return hashlib.blake2b(
        orjson.dumps(content, option=orjson.OPT_SORT_KEYS) + text, digest_size=12
    ).hexdigest()
