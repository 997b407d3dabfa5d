"""Options that take a time: in RFC 3339, or as a span from now, such as `2h`. And those that take just a span."""

import functools
import math
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import click

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
# No M, which could be meant as months.
_PART = r"([0-9]+(?:\.[0-9]+)?) ?([smhdwSHDW]) ?"
_FORMS = "Give a span such as 90m, 2h, 3d or 1h30m, or a time such as 2030-01-31T09:00:00-08:00."


def future(name: str, meaning: str) -> Callable[[Any], Any]:
    return _option(name, f"{meaning}: in RFC 3339, or a span from now such as 2h.", direction=1)


def past(name: str, meaning: str) -> Callable[[Any], Any]:
    return _option(name, f"{meaning}: in RFC 3339, or a span ago such as 2h.", direction=-1)


def span(*names: str, meaning: str, default: str | None = None) -> Callable[[Any], Any]:
    """The command gets seconds."""
    explanation = f"{meaning}: a span such as 90s or 5m, or seconds."
    return click.option(
        *names, metavar="SPAN", help=explanation, callback=_in_seconds, default=default, show_default=True
    )


def age(name: str, meaning: str) -> Callable[[Any], Any]:
    """The command gets seconds. The option is required, and so is its unit, since 90 may be meant as days."""
    explanation = f"{meaning}: a span such as 90d, 12w or 36h."
    return click.option(name, metavar="SPAN", help=explanation, callback=_age_in_seconds, required=True)


def _age_in_seconds(context: click.Context, option: click.Parameter, typed: str) -> float | None:
    if not _span_seconds(typed.strip()):
        raise click.BadParameter("Give a span above zero with its unit, such as 90d, 12w or 36h.")
    return _in_seconds(context, option, typed)


def _in_seconds(_: click.Context, __: click.Parameter, typed: str | None) -> float | None:
    if typed is None:
        return None
    text = typed.strip()
    seconds = float(text) if re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", text) else _span_seconds(text)
    if seconds is None:
        raise click.BadParameter("Give a span such as 90s, 5m or 1h30m, or a number of seconds.")
    if math.isinf(seconds):
        raise click.BadParameter("That span is too long.")
    return seconds


def _span_seconds(text: str) -> float | None:
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    return sum(float(count) * _SECONDS[unit.lower()] for count, unit in re.findall(_PART, text))


def _option(name: str, explanation: str, *, direction: int) -> Callable[[Any], Any]:
    callback = functools.partial(_for_the_api, direction=direction)
    return click.option(name, metavar="TIME", help=explanation, callback=callback)


def _for_the_api(_: click.Context, option: click.Parameter, typed: str | None, *, direction: int) -> Any:
    if typed is None:
        return None
    text = typed.strip()
    if (seconds := _span_seconds(text)) is not None:
        try:
            return (datetime.now(UTC) + direction * timedelta(seconds=seconds)).isoformat(
                timespec="milliseconds"
            )
        except OverflowError:
            raise click.BadParameter("That span is too long.") from None
    if re.match(r"\d{4}-\d\d-\d\d", text):
        if local := _local_reading(text):
            note = f"{option.opts[0]} {text} has no zone, so it is UTC. That is {local} here."
            click.echo(f"Note: {note}", err=True)
        return text
    try:
        # The API takes a number as Unix time.
        number = float(text)
    except ValueError:
        raise click.BadParameter(_FORMS) from None
    if direction > 0 and 0 <= number < _SECONDS["w"]:
        raise click.BadParameter(f"Give a unit, as in {text}s or {text}m.")
    return text


def _local_reading(text: str) -> str | None:
    """A time with no zone, read as UTC, on this machine's clock. None if that is what was typed."""
    try:
        typed = datetime.fromisoformat(text)
        local = typed.replace(tzinfo=UTC).astimezone()
    except (ValueError, OverflowError, OSError):
        # The API is the judge of what is a time.
        return None
    return f"{local:%Y-%m-%d %H:%M:%S %Z}" if typed.tzinfo is None and local.utcoffset() else None
