"""Sending a message."""

import hashlib
import uuid
from typing import Any

import orjson

from postroom.core import limits, times
from postroom.core.office import Office
from postroom.core.requests import Draft
from postroom.core.scripts import without_nones
from postroom.core.tokens import Caller
from postroom.core.wire import Sent


async def send(office: Office, caller: Caller, draft: Draft) -> Sent:
    """Append a message. When this returns, it is on disk and its recipients can read it."""
    settings = office.settings
    text = limits.draft_text(settings, draft)
    fields = stored_fields(draft)
    reply = await office.change(
        "send",
        caller,
        text,
        message={"id": f"MESSAGE:{uuid.uuid4()}", **fields},
        to=draft.to,
        wake=draft.wake,
        has_subject=draft.subject is not None,
        retry_key=draft.idempotency_key,
        fingerprint=draft.idempotency_key and _fingerprint(draft, fields, text),
        invite_only=settings.reply_policy == "invite",
        loop_limit=settings.loop_limit,
        sends_per_minute=settings.sends_per_minute,
    )
    sent = reply.result
    return {
        "id": sent["id"],
        "seq": sent["seq"],
        "status": "sent",
        "sent_at": times.rfc3339(sent["at"]),
        "thread": sent.get("thread", sent["id"]),
        "recipients": sent["recipients"],
        "duplicate": "stages" in sent,
        "stages": sent.get("stages") or {"graph": "pending", "index": "pending"},
        "presence": sent["presence"],
    }


def stored_fields(draft: Draft) -> dict[str, Any]:
    """What the event keeps of a draft as it stands. Defaults are left out: the journal lives in memory."""
    return without_nones(
        {
            "kind": draft.kind,
            "priority": None if draft.priority == "normal" else draft.priority,
            "in_reply_to": draft.in_reply_to,
            "thread": draft.thread,
            "concepts": draft.concepts or None,
            "tickets": draft.tickets or None,
            "sessions": draft.sessions or None,
            "expires_at": draft.expires_at and times.to_ms(draft.expires_at),
        }
    )


def _fingerprint(draft: Draft, fields: dict[str, Any], text: bytes) -> str:
    head = orjson.dumps([fields, sorted(set(draft.to or ())), draft.wake], option=orjson.OPT_SORT_KEYS)
    return hashlib.blake2b(head + text, digest_size=12).hexdigest()
