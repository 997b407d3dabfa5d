"""What a client tells its hook on standard input. Anything that is missing or odd counts as not said."""

import hashlib
import json
import os
import select
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from postroom.core.config import textfiles

_PATIENCE_SECONDS = 1
_KEY_CHARS = 100


@dataclass(frozen=True)
class HookInput:
    session_key: str | None
    # False if a hook already prolonged this turn, or it ended by an error or the user's hand.
    may_follow_up: bool
    from_cursor: bool


def read() -> HookInput:
    said = _json_object()
    return HookInput(
        session_key=_session_key(said.get("conversation_id") or said.get("session_id")),
        may_follow_up=not said.get("stop_hook_active") and said.get("status") not in ("aborted", "error"),
        from_cursor="cursor_version" in said,
    )


def _session_key(given: object) -> str | None:
    key = str(given).strip() if isinstance(given, str | int) else ""
    if key.isprintable() and len(key) <= _KEY_CHARS:
        return key or None
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


def _json_object() -> dict[str, Any]:
    """Ends with the object, since a caller may leave the pipe open."""
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    data, deadline = bytearray(), time.monotonic() + _PATIENCE_SECONDS
    with suppress(OSError):
        while (left := deadline - time.monotonic()) > 0 and select.select([sys.stdin], [], [], left)[0]:
            if not (chunk := os.read(sys.stdin.fileno(), 2**20)):
                break
            data += chunk
            with suppress(ValueError, RecursionError):
                found = json.loads(textfiles.decode(bytes(data), errors="replace"))
                return found if isinstance(found, dict) else {}
    return {}
