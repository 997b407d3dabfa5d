"""HTTP's `Range` header, for one range of bytes."""

import re

from postroom.core.errors import InvalidRequest

_ONE_RANGE = re.compile(r"bytes=[ \t]*([0-9]{0,100})-([0-9]{0,100})[ \t]*", re.IGNORECASE)


def parse(header: str | None, size: int) -> range | None:
    """The bytes asked for, or None for all. As RFC 9110 allows, several ranges or a malformed one mean all."""
    found = _ONE_RANGE.fullmatch(header or "")
    first, last = found.groups() if found else ("", "")
    if not (first or last) or (first and last and int(last) < int(first)):
        return None
    if first:
        span = range(min(int(first), size), min(int(last) + 1, size) if last else size)
    else:
        span = range(max(size - int(last), 0), size)
    if not span:
        raise InvalidRequest(
            f"The attachment has {size} bytes, and none of them is in that range.",
            code="range_not_satisfiable",
            status=416,
            extra={"size": size},
        )
    return span
