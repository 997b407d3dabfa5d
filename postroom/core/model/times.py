"""The journal counts time in milliseconds since the epoch; the wire writes RFC 3339."""

import functools
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# A whole second, since Lua keeps 14 digits of a number and would round the last millisecond up into 10000.
_LAST_MS = (datetime.max.replace(microsecond=0, tzinfo=UTC) - _EPOCH) // _MILLISECOND


def to_ms(moment: datetime) -> int:
    return min((moment - _EPOCH) // _MILLISECOND, _LAST_MS)


def rfc3339(ms: float) -> str:
    ms = int(ms)  # Lua writes a time of 15 digits as a float.
    return f"{_minute(ms // 60_000)}:{ms // 1000 % 60:02}.{ms % 1000:03}Z"


@functools.lru_cache(maxsize=64)
def _minute(minutes: int) -> str:
    return (_EPOCH + timedelta(minutes=minutes)).isoformat(timespec="minutes").removesuffix("+00:00")


def age(seconds: float) -> str:
    """A span as people say it: `40s`, `12m`, `3h`, `2d`."""
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return f"{int(seconds)}s"
