"""A draft as the journal stores it, whether it is sent or imported."""

from typing import Any

from postroom.core.config.settings import Settings
from postroom.core.journal.script import without_nones
from postroom.core.mailbox.requests import Draft
from postroom.core.model import times
from postroom.core.model.limits import check, check_label
from postroom.core.model.names import BROADCAST


def stored_text(settings: Settings, draft: Draft) -> bytes:
    """Subject, NUL, body. Raises InvalidRequest if any part of the draft is over its limit."""
    subject, body = draft.subject or "", draft.body.encode()
    check(settings, "max_body_bytes", "The size of `body` in bytes", len(body))
    check(settings, "max_subject_chars", "The length of `subject`", len(subject))
    named = set(draft.to or ()).union(draft.cc or ()) - {BROADCAST}
    check(settings, "max_recipients", "The number of recipients", len(named))
    check_label(settings, "thread", draft.thread)
    check_label(settings, "idempotency_key", draft.idempotency_key)
    for field, labels in (
        ("concepts", draft.concepts),
        ("tickets", draft.tickets),
        ("sessions", draft.sessions),
    ):
        if labels:
            check(settings, "max_tags", f"The number of `{field}`", len(labels))
            check_label(settings, field, max(labels, key=len))
    return b"%b\0%b" % (subject.encode(), body)


def stored_fields(draft: Draft) -> dict[str, Any]:
    """The fields that go into the event unchanged. Defaults are left out, since the journal lives in memory."""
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
