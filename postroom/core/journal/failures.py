"""Sorts what Redis answers a script with: an outage, which passes, or a bug, which the same call would meet again."""

import logging
from typing import Any

from postroom.core.errors import PostroomError, TryLater
from postroom.core.journal.script import Script

log = logging.getLogger("postroom.journal")

# The codes with which Redis turns a command away because of its own state. It does so before a script's first line.
_STATES = ("BUSY", "LOADING", "MASTERDOWN", "MISCONF", "NOREPLICAS", "OOM", "READONLY", "TRYAGAIN")
_ACCESS = ("NOAUTH", "NOPERM", "WRONGPASS")
# The same for one of a script's commands, by when the script may have written.
_ACCESS_IN_SCRIPT = "ERR ACL failure in script"


def down(role: str, cause: object) -> TryLater:
    """For a Redis that cannot be reached or cannot serve. `role` is `journal` or `broker`."""
    reason = str(cause).rstrip(".") or "no answer in time"
    denied = reason.startswith((*_ACCESS, _ACCESS_IN_SCRIPT))
    advice = f"Check POSTROOM_{role.upper()}_URL, and what its user may do." if denied else "Try again."
    return TryLater(f"The {role} is not available ({reason}). {advice}", code=f"{role}_down")


def is_passing(reply: str) -> bool:
    return reply.startswith(_STATES)


def never_ran(reply: str) -> bool:
    return reply.startswith((*_STATES, *_ACCESS)) and "user_script" not in reply


def of_script(script: Script[..., Any], reply: str) -> PostroomError:
    """The error for a script's error reply, which starts with its code. A bug is logged."""
    reason = script.linked.locate(reply)
    if reply.startswith((*_STATES, *_ACCESS, _ACCESS_IN_SCRIPT)):
        return down("journal", reason)
    log.error("script_failed script=%s %s", script.path, reason)
    return PostroomError(f"A script failed ({reason}). `postroom verify` finds damaged events.")
