"""Reading JSON Lines, and the same objects indented or in one array."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from postroom.core.errors import InvalidRequest
from postroom.importing import values
from postroom.importing.history import History

_FIELDS = frozenset(
    ("from", "to", "subject", "body", "id", "sent_at", "thread", "in_reply_to", "kind", "priority", "state")
) | {"concepts", "tickets"}
_SPANS_LINES = re.compile(r"(\[\s*[{\]]|\{[ \t]*\n\s*\")")
# Joining files leaves byte-order marks inside, and DOS ends one with Ctrl-Z.
_PADDING = " \t\n,\ufeff\x1a\x1e\xa0"
_LAST_COMMA = re.compile(r",\s*\}\Z")
_COMMENTS = ("#", "//", "```")
_COMMENT = f"(?:{'|'.join(_COMMENTS)}).*"
_LEAD = re.compile(rf"(?:\s|{_COMMENT})*+")
_BETWEEN = re.compile(f"(?:[][{_PADDING}]|{_COMMENT})*+")


def pieces(text: str) -> Iterator[tuple[int, str]]:
    """The text of each object, with the line that it starts on."""
    text = io.StringIO(text, newline=None).read()
    return _objects(text) if _SPANS_LINES.match(text, _skip(_LEAD, text, 0)) else _lines(text)


def is_array(text: str) -> bool:
    return text.startswith("[", _skip(_LEAD, text, 0))


def fields_of(piece: str) -> dict[str, Any]:
    return values.named(_decode(piece))


def add(history: History, place: str, piece: str) -> None:
    fields = fields_of(piece)
    unknown = {name for name in fields.keys() - _FIELDS if fields[name] not in (None, "")}
    if unknown and "body" not in fields:
        listed = ", ".join(ascii(name[:60]) for name in sorted(unknown)[:10])
        raise InvalidRequest(f"It has no `body`, but has {listed}. Name the field of its text `body`.")
    history.add(place, values.record({name: fields[name] for name in fields.keys() & _FIELDS}))
    history.left_out.update(unknown)


def _decode(piece: str) -> Any:
    values.check_decoded(piece)
    try:
        return values.DECODER.decode(_LAST_COMMA.sub("}", piece))
    except json.JSONDecodeError as error:
        where = f"character {error.pos + 1}"
        raise InvalidRequest(
            f"It is not JSON ({error.msg.removesuffix(' at')} at {where}). Write one whole object on each line."
        ) from None
    except RecursionError:
        raise InvalidRequest("It is nested too deeply. Write each message as one flat object.") from None


def _lines(text: str) -> Iterator[tuple[int, str]]:
    # Not `splitlines`, which also splits at characters that a JSON string may hold.
    for number, line in enumerate(text.split("\n"), 1):
        if (piece := line.strip(_PADDING)) and not piece.startswith(_COMMENTS):
            yield number, piece


def _objects(text: str) -> Iterator[tuple[int, str]]:
    """After a broken value, the next is a `{` that starts a line."""
    scanner, number, counted, end = json.JSONDecoder(strict=False, parse_int=str), 1, 0, 0
    while (start := _skip(_BETWEEN, text, end)) < len(text):
        number, counted = number + text.count("\n", counted, start), start
        try:
            end = scanner.raw_decode(text, start)[1]
        except (json.JSONDecodeError, RecursionError):
            following = re.compile(r"\n\s*\{").search(text, start)
            end = following.start() if following else len(text)
        yield number, text[start:end]


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    skipped = pattern.match(text, position)
    return skipped.end() if skipped else position
