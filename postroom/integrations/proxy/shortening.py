"""A shorter copy of a tool's result, which says what it lacks and how to get that.

Notes are fields of their own, so that a body stays exactly its sender's text, and no sender can forge one.
"""

import math
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from postroom.integrations.proxy.protocol import Json, dumps

# An object with more keys than this and no id is a map, such as the presence of each recipient.
_RECORD_KEYS = 16
_MOST_NAMED = 3
_NAMING = ("id", "seq", "from", "subject", "kind", "priority", "copy")
_NAMED_CHARS = 64


class Limits(NamedTuple):
    """Lengths count JSON's escapes. All bodies have one limit, so short ones stay whole and the rest share alike."""

    body: int
    preview: int
    # Any other string.
    text: int
    # Each list within a message, such as its receipts.
    inner_items: int
    # The result's own lists, together.
    entries: int


class _Entry(NamedTuple):
    key: str
    position: int
    # Empty for an entry that is only a name or an id.
    fields: Json


class Shortener:
    def __init__(self, result: Json, arguments: Json) -> None:
        self._result, self._arguments = result, arguments
        # A result with an id is about one message, so all its lists are inner ones.
        self._lists = {} if "id" in result else {k: v for k, v in result.items() if isinstance(v, list)}
        entries = [
            _Entry(key, position, item if isinstance(item, dict) else {})
            for key, items in self._lists.items()
            for position, item in enumerate(items)
        ]
        important = [entry for entry in entries if entry.key == "important"]
        others = [entry for entry in entries if entry.key != "important"]
        if "next_cursor" in result:
            # A page is grouped by freshness, but the end that its cursor goes on from is its oldest mail.
            others.sort(key=lambda entry: -entry.fields.get("seq", 0))
        # A page must keep one entry of its own, or following its cursor would give the same page for ever.
        own = 1 if result.keys() & {"next_cursor", "next_after"} else 0
        # In the order of keeping.
        self._entries = important[:1] + others[:own] + important[1:] + others[own:]
        self.essential_entries = max(len(important) + own, 1)
        self.bodies = sum(map(_has_body, (result, *(entry.fields for entry in entries))))

    def within(self, limits: Limits) -> Json:
        kept, dropped = self._entries[: limits.entries], self._entries[limits.entries :]
        rest = {key: value for key, value in self._result.items() if key not in self._lists}
        short = _object(rest, limits, _number(self._arguments.get("body_offset")))
        lists: dict[str, list[Any]] = {key: [] for key in self._lists}
        for key, position, _ in sorted(kept):
            lists[key].append(_value(self._lists[key][position], limits))
        short = self._result | short | lists
        if dropped:
            advice = self._rewind(short, _page_seqs(kept), _page_seqs(dropped))
            short["cut"] = f"{_left_out(dropped)} {advice}"
            if hidden := _hidden(dropped):
                leading = sorted([*hidden, *short.get("important", ())], key=_after_urgent)
                return {"important": leading} | {key: one for key, one in short.items() if key != "important"}
        return short

    def _rewind(self, short: Json, kept: list[int], dropped: list[int]) -> str:
        """Move the result's way on back to before what was dropped, and say how to get that."""
        if "next_after" in short and dropped:
            # A released task arrives later than its seq says, so the lowest dropped seq is no guide. No message
            # arrives earlier than its seq, so each of these lies before the first one dropped.
            short["next_after"] = max(_number(self._arguments.get("after")), *kept, dropped[0] - 1)
            return "To get them, mark these or pass next_after as after. If the same come again, lower limit."
        if "next_cursor" in short and dropped:
            short["next_cursor"] = str(max(dropped) + 1)
            # get_context shows a topic's cursor, but takes none.
            if not self._arguments.get("topic"):
                return "To get them, pass next_cursor as cursor."
        return "Narrow the request, if you need them."


def _page_seqs(entries: list[_Entry]) -> list[int]:
    """What is under `important` lies beyond the page, and has no bearing on its cursor."""
    return [entry.fields["seq"] for entry in entries if entry.key != "important" and "seq" in entry.fields]


def _left_out(dropped: list[_Entry]) -> str:
    counts = ", ".join(f"{count} of {key}" for key, count in Counter(entry.key for entry in dropped).items())
    return f"Left out to fit: the last {counts}."


def _hidden(dropped: list[_Entry]) -> list[Json]:
    """The server puts under `important` only what its own page lacks, so it has not pointed to these."""
    found = [entry.fields for entry in dropped if entry.fields.get("important")]
    return [
        {
            key: _text(one, _NAMED_CHARS) if isinstance(one, str) else one
            for key, one in fields.items()
            if key in _NAMING
        }
        for fields in sorted(found, key=_after_urgent)[:_MOST_NAMED]
    ]


def _after_urgent(message: Any) -> bool:
    return not (isinstance(message, dict) and message.get("priority") == "urgent")


def _value(value: Any, limits: Limits) -> Any:
    if isinstance(value, dict):
        return _object(value, limits)
    if isinstance(value, list):
        return [_value(item, limits) for item in value]
    return _text(value, limits.text) if isinstance(value, str) else value


def _object(whole: Json, limits: Limits, body_offset: int = 0) -> Json:
    short: Json = {}
    for key, value in whole.items():
        if key == "body" and _has_body(whole):
            short |= _body(whole, limits.body, body_offset)
        elif key in ("preview", "snippet") and isinstance(value, str):
            short[key] = _text(value, limits.preview)
        elif key != "important" and _is_collection(value):
            short |= _collection(key, value, limits)
        else:
            short[key] = _value(value, limits)
    return short


def _body(message: Json, chars: int, offset: int) -> Json:
    body = message["body"]
    start = _start(body, chars)
    end, total = offset + len(start), message.get("body_chars", offset + len(body))
    note = (
        f"Cut at character {end} of {total}. Read on with get_message(id={message['id']}, body_offset={end})."
    )
    cut = {"body": start, "body_cut": note}
    # A body that is only a little too long takes less room than its note would.
    room = len(dumps(cut))
    return cut if len(body) > room or len(dumps({"body": body})) > room else {"body": body}


def _collection(key: str, whole: list[Any] | Json, limits: Limits) -> Json:
    count = limits.inner_items
    start = whole[:count] if isinstance(whole, list) else dict(islice(whole.items(), count))
    note = {f"{key}_cut": f"Left out to fit: the last {len(whole) - count}."} if len(whole) > count else {}
    return {key: _value(start, limits), **note}


def _text(text: str, chars: int) -> str:
    start = _start(text, chars)
    return text if len(start) == len(text) else start + "…"


def _start(text: str, chars: int) -> str:
    """As much of the text's start as takes `chars` in JSON."""
    start = text[:chars]
    while (excess := len(dumps(start)) - len('""') - chars) > 0:
        # No character takes more than the six of an escape.
        start = start[: -math.ceil(excess / 6)]
    return start


def _has_body(item: object) -> bool:
    return isinstance(item, dict) and "id" in item and isinstance(item.get("body"), str)


def _is_collection(value: object) -> bool:
    return isinstance(value, list) or (
        isinstance(value, dict) and "id" not in value and len(value) > _RECORD_KEYS
    )


def _number(argument: Any) -> int:
    """An argument that the server accepted: a number, which a model may have quoted, or a blank."""
    with suppress(TypeError, ValueError, OverflowError):
        return int(float(argument))
    return 0
