"""Telling a stack that has stopped from one that cannot be reached, as from a sandbox. Light to import."""

import fcntl
import json
from typing import TypeVar

from postroom.clients import policy
from postroom.core.config.home import Home
from postroom.core.errors import PostroomError, SetupError

AnyError = TypeVar("AnyError", bound=PostroomError)


def explain(home: Home, error: AnyError) -> AnyError:
    """A better error, of the same type and code, if this one says to start a stack that runs. Else `error`."""
    if error.code != "unreachable":
        return error
    try:
        url = home.stack()["url"]
    except SetupError:
        return error
    # Any other error is about another server, or about one that took the request.
    if error.detail != policy.failure(url, "GET", connected=False).detail or not stack_runs(home):
        return error
    return type(error)(
        f"Postroom runs in {home.path}, but {url} cannot be reached from here. In a sandbox, allow network "
        "access to that address, run this outside the sandbox, or use Postroom's MCP tools. Otherwise it is "
        "starting or stopping: try again, and see the home's logs if that lasts.",
        code=error.code,
    )


def stack_runs(home: Home) -> bool:
    """Whether a `postroom up` holds the home. It writes nothing, and trusts no pid: a sandbox has its own."""
    try:
        with (home.path / "run" / "lock").open("rb") as lock:
            try:
                # Held for an instant, which an `up` that is starting waits out.
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                # A restore takes the lock too, and records no `up`.
                return bool(json.loads((home.path / "run" / "processes.json").read_bytes())["up"])
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return False
