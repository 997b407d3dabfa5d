"""Fitting a tool's result into so many characters, by giving up first what is cheapest to lose."""

from collections.abc import Callable

from postroom.integrations.proxy.protocol import Json, dumps
from postroom.integrations.proxy.shortening import Limits, Shortener

# Room for one message with every field, its notes, and a useful part of its body.
MIN_CHARS = 2000

# What a range's result gains when it no longer reaches the end.
_READ_ON_CHARS = 120
_TEXT_CUT = "… [cut to fit]"
_NOTHING_FITS = {"cut": "The call succeeded, but its result is too large to show. Ask for less."}


def fit(result: Json, arguments: Json, chars: int) -> Json:
    """The result of a call with these arguments, with at most `chars` of text. One that fits is not touched."""
    text = _text_of(result)
    if len(text) <= chars:
        return result
    # An image is no text, and cannot be cut.
    images = [block for block in result["content"] if "text" not in block]
    if isinstance(data := result.get("structuredContent"), dict):
        data = _fitted(Shortener(data, arguments), chars)
        return result | {
            "content": [{"type": "text", "text": dumps(data)}, *images],
            "structuredContent": data,
        }
    return result | {
        "content": [{"type": "text", "text": text[: chars - len(_TEXT_CUT)] + _TEXT_CUT}, *images]
    }


def lower_limit(result: Json, chars: int) -> int | None:
    """For a range of an attachment's text that is too long, the `limit` to ask again with."""
    data, whole = result.get("structuredContent") or {}, len(_text_of(result))
    if whole <= chars or not {"text", "offset", "size"} <= data.keys():
        return None
    shown = len(dumps(data["text"]))
    room = chars - (whole - shown) - _READ_ON_CHARS
    return max(len(data["text"]) * room // shown, 1)


def _text_of(result: Json) -> str:
    return "".join(block.get("text", "") for block in result.get("content", ()))


def _fitted(shortener: Shortener, chars: int) -> Json:
    def fits(limits: Limits) -> bool:
        return len(dumps(shortener.within(limits))) <= chars

    # Each step lowers one limit, no further than it must and at most to its floor. At first the bodies keep a
    # quarter of the room between them, or long receipts would leave a body to be read a line at a time.
    steps = (
        ("body", max(chars // 4 // max(shortener.bodies, 1), 200)),
        ("preview", 60),
        ("inner_items", 5),
        ("text", chars // 2),
        ("entries", shortener.essential_entries),
        ("text", 100),
        ("body", 60),
        ("inner_items", 1),
        ("entries", 1),
    )
    limits = Limits(body=chars, preview=chars, inner_items=chars, text=chars, entries=chars)
    for name, floor in steps:
        limits = limits._replace(**{name: floor})
        if fits(limits):
            # Dropping an entry can free more than was needed, and the bodies get the rest.
            return shortener.within(_raised(_raised(limits, name, chars, fits), "body", chars, fits))
    return _NOTHING_FITS


def _raised(limits: Limits, name: str, ceiling: int, fits: Callable[[Limits], bool]) -> Limits:
    """Limits that fit, with this one as high as a bisection finds."""
    low, high = getattr(limits, name), ceiling
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(limits._replace(**{name: middle})) else (low, middle - 1)
    return limits._replace(**{name: low})
