"""The limits that are settings. Each is refused before the append, with its name and value."""

from postroom.core.config.settings import Settings, variable
from postroom.core.errors import InvalidRequest


def check(
    settings: Settings, limit: str, what: str, size: float, advice: str = "Ask for less or send less."
) -> None:
    allowed = int(getattr(settings, limit))
    if size > allowed:
        raise InvalidRequest(
            f"{what} is {size}, over the limit of {allowed} ({variable(limit)}). {advice}",
            code="limit_exceeded",
            status=413 if limit.endswith("_bytes") else 422,
            extra={"limit": limit, "allowed": allowed},
        )


def for_journal(settings: Settings, *limits: str) -> dict[str, int]:
    """The limits that a script checks itself, with `journal/lib/limits.lua`."""
    return {limit: int(getattr(settings, limit)) for limit in limits}


def check_label(settings: Settings, field: str, label: str | None) -> None:
    if label:
        check(settings, "max_label_chars", f"The length of `{field}`", len(label))


def lease_ms(settings: Settings, seconds: float | None) -> int | None:
    check(settings, "max_lease_seconds", "`lease_seconds`", seconds or 0)
    return round(seconds * 1000) if seconds else None


def wait_seconds(settings: Settings, asked: float | None) -> float:
    check(settings, "max_wait_seconds", "`timeout`", asked or 0)
    return min(30, settings.max_wait_seconds) if asked is None else asked


def page_size(settings: Settings, asked: int | None, *, default: int) -> int:
    check(settings, "max_page", "`limit`", asked or 0)
    return asked or min(default, settings.max_page)
