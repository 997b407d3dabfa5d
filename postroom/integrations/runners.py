"""The runners that have an agent's name on this machine. Their commands share the name, and other clients may not.

The hooks import this at every call, so it imports little unless there is a runner.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from postroom.integrations import desk

if TYPE_CHECKING:
    from postroom.integrations.desk import Desk
    from postroom.integrations.host import Process

# The same for every runner, so that neither a restart nor a second runner makes any mail stale.
SESSION_KEY = "postroom-run"


def job_id() -> str | None:
    """The id of the message that a runner started this client for."""
    if not (message_id := os.environ.get("POSTROOM_MESSAGE_ID", "").strip()):
        return None
    from postroom.integrations import host

    # The daemon has the environment of whichever terminal started it.
    return None if host.find().is_codex_daemon else message_id


def is_in_job(at: Desk) -> bool:
    """Whether a runner started this client. Codex passes few variables to its servers, so ancestry counts too."""
    from postroom.integrations import host

    return bool(job_id()) or any(map(host.find().is_under, live(at)))


def live(at: Desk) -> list[Process]:
    found = []
    for path in at.folder.glob(f"*{desk.RUNNER_SUFFIX}"):
        from postroom.integrations.host import Process

        stored = desk.read(path)
        if (process := Process(int(stored.get("pid", 0)), str(stored.get("created")))).runs():
            found.append(process)
        else:
            path.unlink(missing_ok=True)
    return found


@contextmanager
def listed(at: Desk) -> Iterator[None]:
    """Lists this process as a runner. Hold the desk's lock to enter."""
    from postroom.integrations.host import Process

    me = Process.of(os.getpid())
    path = at.file(f"{me.pid}+{me.created}", desk.RUNNER_SUFFIX)
    desk.write(path, {"pid": me.pid, "created": me.created})
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def refusal(name: str | None, client: str) -> str:
    """What a client that no runner started, and its user, are told."""
    from postroom.integrations import seat

    return seat.refusal(seat.Seat(), name, client, holder="a `postroom run`")


def briefing(name: str | None, message_id: str) -> str:
    return (
        f"Postroom: `postroom run` started you{f' as {name}' if name else ''}, for {message_id}, which is your "
        "input. Your last words are sent as its result or answer, so you need not claim it, move it or reply. "
        "Leave this mailbox's other mail to the runner."
    )
