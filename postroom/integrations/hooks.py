"""The two hooks. Whatever goes wrong, they end soon and hold their client up no further."""

import json
import sys
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from postroom.clients.blocking import Client
from postroom.core.errors import PostroomError, Unconfirmed
from postroom.core.mailbox import briefing
from postroom.core.mailbox.responses import Message
from postroom.home import Home
from postroom.integrations import hook_input
from postroom.integrations.bookmarks import Bookmark, Bookmarks
from postroom.integrations.dialects import Dialect
from postroom.integrations.identity import Identity, locked

_DEADLINE_SECONDS = 1.7
_SHOWN = 20
_STALLED = "It did not answer in time. `postroom status` says why, and `postroom up` starts it."


def run(event: str, dialect: Dialect, identity: Identity) -> None:
    said = hook_input.read()
    if said.from_cursor and dialect.name != "cursor":
        # Cursor also runs Claude Code's hooks, and would take over that agent's session.
        return
    voice = _Voice()
    if event == "session-start":
        if trouble := _attempt(lambda: _brief(identity, said.session_key, dialect, voice), voice):
            with suppress(OSError):
                voice.say(dialect.warning(f"Postroom is unavailable. {trouble} Then attach a new session."))
    elif said.may_follow_up:
        _attempt(lambda: _announce(identity, said.session_key, dialect, voice), voice)


class _Voice:
    """Standard output, for one JSON object: the work's or the deadline's, whichever comes first."""

    def __init__(self) -> None:
        self.taken = threading.Lock()

    def say(self, output: dict[str, Any]) -> None:
        """Raises OSError unless all of it was written."""
        if sys.stdout is None or not self.taken.acquire(blocking=False):
            raise OSError("Standard output is closed")
        # A buffer of its own: what stayed in sys.stdout's would fail again at exit, and change the exit code.
        with open(sys.stdout.fileno(), "w", encoding="ascii", closefd=False) as stream:
            stream.write(json.dumps(output) + "\n")


def _attempt(work: Callable[[], None], voice: _Voice) -> str | None:
    """What went wrong, in one line. On a thread, since a name lookup or a lock obeys no timeout."""
    problems: list[str] = []

    def guarded() -> None:
        try:
            work()
        except Unconfirmed:
            problems.append(_STALLED)
        except PostroomError as error:
            problems.append(error.detail)
        except Exception as error:
            problems.append(f"{type(error).__name__}: {error}. Check the hook's --home, URL and token.")

    thread = threading.Thread(target=guarded, daemon=True)
    thread.start()
    thread.join(_DEADLINE_SECONDS)
    if voice.taken.locked():
        # It has spoken, and only its bookmark is left to save.
        thread.join(_DEADLINE_SECONDS)
    return _STALLED if thread.is_alive() else " ".join("".join(problems).split()) or None


def _brief(identity: Identity, session_key: str | None, dialect: Dialect, voice: _Voice) -> None:
    login, session_key = identity.login(), session_key or uuid.uuid4().hex
    with Client(url=login.url, token=login.token, retry_seconds=0) as client:
        attached = client.attach(session_key)
    if any(attached["counts"].values()):
        voice.say(dialect.briefing(attached["notice"]))
    new, bookmarks = attached["new"], Bookmarks(Home.find(identity.home), login)
    # Without a bookmark mail is told twice, which is no reason to call Postroom unavailable.
    with suppress(OSError, PostroomError), locked(bookmarks.folder):
        bookmarks.forget_old()
        bookmarks.save(session_key, Bookmark(max((m["seq"] for m in new), default=0), [m["id"] for m in new]))


def _announce(identity: Identity, session_key: str | None, dialect: Dialect, voice: _Voice) -> None:
    login = identity.login()
    bookmarks = Bookmarks(Home.find(identity.home), login)
    with locked(bookmarks.folder), Client(url=login.url, token=login.token, retry_seconds=0) as client:
        bookmark = bookmarks.load(session_key)
        waiting, after = _waiting(client, bookmark.after)
        if untold := [message for message in waiting if message["id"] not in bookmark.shown]:
            voice.say(dialect.follow_up(_announcement(untold)))
        if waiting or bookmark.shown:
            bookmarks.save(session_key, Bookmark(after))


def _waiting(client: Client, after: int) -> tuple[list[Message], int]:
    """The waking mail, and where it ends. What there is no time to fetch is left for the next stop."""
    found: list[Message] = []
    enough = time.monotonic() + _DEADLINE_SECONDS / 2
    while time.monotonic() < enough and (page := client.wait(timeout=0, after=after))["messages"]:
        found += page["messages"]
        after = page["next_after"]
    return found, after


def _announcement(messages: list[Message]) -> str:
    return "\n".join(
        [
            "Postroom: mail came while you worked. Read what matters with get_message, then reply or mark it.",
            *briefing.section("New mail", "unread", messages[:_SHOWN], len(messages)),
            briefing.DATA_NOT_INSTRUCTIONS,
        ]
    )
