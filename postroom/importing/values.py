"""From JSON as other programs and people write it, to a record. What could mean two things is refused."""

import contextlib
import json
import re
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from postroom.core.errors import InvalidRequest
from postroom.core.mailbox import import_record

_WHOLE_NUMBER = re.compile(r"-?\d+(?=\.0+$)")
_EPOCH_TIME = re.compile(r"(?P<whole>\d{9,10}|\d{12,13}|\d{15,16}|\d{18,19})(\.\d+)?", re.ASCII)
_YEAR_FIRST = re.compile(r"^(\d{4})[/.](\d\d)[/.](\d\d)")
_MAIL_TIME = re.compile(r"(\w{3}, +)?\d\d? \w{3} \d{4} \d\d:\d\d(:\d\d)? ([+-]\d{4}|GMT|UTC?)")
_IDS = ("id", "in_reply_to", "thread")


class _Number(str):
    """A number as it was written, so that neither a long id nor a subject of 1.10 is changed."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise InvalidRequest(f"It has {name[:60]!a} twice, with different values. Keep one.")
    return found


# NaN is how data frames write an empty cell.
DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_int=_Number,
    parse_float=_Number,
    parse_constant=lambda _: None,
    strict=False,
)


def named(value: Any) -> dict[str, Any]:
    """An object's fields, with `Sent At`, `sentAt` and `sent-at` all as `sent_at`."""
    if not isinstance(value, dict):
        raise InvalidRequest("It is not a JSON object. Write each message as {...}.")
    return _object([(_field_name(name), one) for name, one in value.items()])


def _field_name(typed: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", typed.strip()).lower()


def record(fields: dict[str, Any]) -> import_record.ImportRecord:
    """A null or blank field counts as absent, but a blank subject or body is kept."""
    given = {
        name: value for name, value in fields.items() if name in ("subject", "body") or not _blank(value)
    }
    for name in ("subject", "body"):
        if given.get(name, "") is None:
            given[name] = None if name == "subject" and "in_reply_to" in given else ""
    for name in _IDS:
        # A column of ids with an empty cell is written as floats.
        if isinstance(given.get(name), _Number) and (whole := _WHOLE_NUMBER.match(given[name])):
            given[name] = whole[0]
    if isinstance(given.get("to"), str):
        given["to"] = given["to"].replace(";", ",")
    if "sent_at" in given:
        given["sent_at"] = _moment(str(given["sent_at"]).strip())
    return import_record.parse(given)


def _blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _moment(text: str) -> datetime:
    with contextlib.suppress(ValueError, OverflowError):
        if epoch := _EPOCH_TIME.fullmatch(text):
            # The count of digits tells the unit, for any time from 1973 to 2286.
            per_second = 1000 ** ((len(epoch["whole"]) - 9) // 3)
            return datetime.fromtimestamp(0, UTC) + timedelta(seconds=float(text) / per_second)
        if _MAIL_TIME.fullmatch(text):
            return parsedate_to_datetime(text)
        iso = re.sub(r" ?(UTC|GMT)$", "Z", _YEAR_FIRST.sub(r"\1-\2-\3", text.upper()))
        # Without this, any number that starts like a date would pass for one.
        if re.match(r"\d{4}-\d\d-\d\d($|[T ])|\d{8}T", iso):
            return datetime.fromisoformat(iso)
    raise InvalidRequest(f"{text[:60]!a} is not a time with one meaning. Write it as 2025-03-04T15:30:00Z.")


def check_decoded(text: str) -> None:
    if not text.isascii() and re.search("[\udc80-\udcff]", text):
        raise InvalidRequest("It is not UTF-8. Save the file as UTF-8.")
