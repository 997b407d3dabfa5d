"""The limits that are settings. Each is refused before the append, with its name and value."""

from postroom.core.errors import InvalidRequest
from postroom.core.names import BROADCAST
from postroom.core.requests import Draft
from postroom.core.settings import Settings, variable


def check(settings: Settings, limit: str, what: str, size: float) -> None:
    allowed = int(getattr(settings, limit))
    if size > allowed:
        raise InvalidRequest(
            f"{what} is {size}, over the limit of {allowed} ({variable(limit)}). Ask for less or send less.",
            code="limit_exceeded",
            status=413 if limit.endswith("_bytes") else 422,
            extra={"limit": limit, "allowed": allowed},
        )


def check_label(settings: Settings, field: str, label: str | None) -> None:
    if label:
        check(settings, "max_label_chars", f"The length of `{field}`", len(label))


def page_size(settings: Settings, asked: int | None, *, default: int) -> int:
    check(settings, "max_page", "`limit`", asked or 0)
    return asked or min(default, settings.max_page)


def draft_text(settings: Settings, draft: Draft) -> bytes:
    """A draft's text as the journal stores it, once the whole draft is within the limits."""
    subject, body = draft.subject or "", draft.body.encode()
    check(settings, "max_body_bytes", "The size of `body` in bytes", len(body))
    check(settings, "max_subject_chars", "The length of `subject`", len(subject))
    check(settings, "max_recipients", "The number of recipients", len(set(draft.to or ()) - {BROADCAST}))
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
