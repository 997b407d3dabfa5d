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
    seq: int | None


class Shortener:
    def __init__(self, result: Json, arguments: Json) -> None:
        self._result, self._arguments = result, arguments
        # A result with an id is about one message, so all its lists are inner ones.
        self._lists = {} if "id" in result else {k: v for k, v in result.items() if isinstance(v, list)}
        self._entries = [
            _Entry(key, position, item.get("seq") if isinstance(item, dict) else None)
            for key, items in self._lists.items()
            for position, item in enumerate(items)
        ]
        if "next_cursor" in result:
            # A page is grouped by freshness, but the end that its cursor goes on from is its oldest mail.
            self._entries.sort(key=lambda entry: -(entry.seq or 0))
        self._entries.sort(key=lambda entry: entry.key != "important")
        self.important = len(self._lists.get("important", ()))
        self.bodies = sum(
            map(_has_body, (result, *(item for items in self._lists.values() for item in items)))
        )

    def within(self, limits: Limits) -> Json:
        kept, dropped = self._entries[: limits.entries], self._entries[limits.entries :]
        rest = {key: value for key, value in self._result.items() if key not in self._lists}
        short = _object(rest, limits, _number(self._arguments.get("body_offset")))
        lists: dict[str, list[Any]] = {key: [] for key in self._lists}
        for key, position, _ in sorted(kept):
            lists[key].append(_value(self._lists[key][position], limits))
        short = self._result | short | lists
        return self._without(short, kept, dropped) if dropped else short

    def _without(self, short: Json, kept: list[_Entry], dropped: list[_Entry]) -> Json:
        """Add the note, and move the way on back to before what was dropped."""
        counts = Counter(entry.key for entry in dropped)
        seqs = [entry.seq for entry in dropped if entry.seq]
        advice = "Narrow the request, if you need them."
        if "next_after" in short:
            # A released task arrives later than its seq says, so the lowest dropped seq is no guide. No message
            # arrives earlier than its seq, so each of these lies before the first one dropped.
            passed = [entry.seq for entry in kept if entry.seq and entry.key in counts]
            short["next_after"] = max(
                _number(self._arguments.get("after")), *passed, seqs[0] - 1 if seqs else 0
            )
            advice = "To get them, mark these or pass next_after as after. If the same ones come again, lower limit."
        elif "next_cursor" in short and seqs:
            short["next_cursor"] = str(max(seqs) + 1)
            # get_context shows a topic's cursor, but takes none.
            advice = advice if "topic" in self._arguments else "To get them, pass next_cursor as cursor."
        elif short.get("next_cursor"):
            del short["next_cursor"]
        left_out = ", ".join(f"{count} of {key}" for key, count in counts.items())
        return short | {"cut": f"Left out to fit: the last {left_out}. {advice}"}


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
