"""What a client tells its hook on standard input. Anything that is missing or odd counts as not said."""

import hashlib
import json
import os
import select
import sys
import time
from contextlib import suppress
from typing import Any, NamedTuple

from postroom.core.config import textfiles

_PATIENCE_SECONDS = 1
_KEY_CHARS = 100


class Said(NamedTuple):
    session_key: str | None
    # The client's own name for the event.
    event: str | None
    # Why a session starts: startup, resume, clear or compact.
    source: str | None
    # False if a hook already prolonged this turn, or it ended by an error or the user's hand.
    may_follow_up: bool
    in_sub_agent: bool
    # Gemini CLI does not mark its sub-agents' hooks, but it does run one when a sub-agent has ended.
    after_sub_agent: bool
    from_cursor: bool

    @property
    def by_hand(self) -> bool:
        return not (self.event or self.source)


NOTHING = Said(None, None, None, True, False, False, False)


def read() -> Said:
    said = _json_object()
    return Said(
        session_key=session_key(said.get("conversation_id") or said.get("session_id")),
        event=_word(said.get("hook_event_name")),
        source=_word(said.get("source")),
        may_follow_up=not said.get("stop_hook_active") and said.get("status") not in ("aborted", "error"),
        in_sub_agent=bool(said.get("agent_id")),
        after_sub_agent=said.get("tool_name") == "invoke_agent",
        from_cursor="cursor_version" in said,
    )


def session_key(given: object) -> str | None:
    key = str(given).strip() if isinstance(given, str | int) else ""
    if key.isprintable() and len(key) <= _KEY_CHARS:
        return key or None
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


def _word(given: object) -> str | None:
    return given if isinstance(given, str) else None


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
