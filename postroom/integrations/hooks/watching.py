"""The watcher: a hook that runs beside an idle client, waits for mail, and starts a turn.

Its waits are passive, since the model sees nothing until the wake. It ends with its client or its session.
"""

import fcntl
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import IO

from postroom.core.errors import PostroomError
from postroom.core.mailbox.responses import Message
from postroom.integrations import host
from postroom.integrations.hooks import damping, news
from postroom.integrations.hooks.bookmarks import Bookmark
from postroom.integrations.hooks.news import News
from postroom.integrations.hooks.said import Said
from postroom.integrations.hooks.session import Hook, Session
from postroom.integrations.hooks.voice import Voice, write_whole

# A burst has ended after this much quiet. One that does not end is told of all the same.
_QUIET_SECONDS = 0.3
_LONGEST_BURST_SECONDS = 3
# A session's first hook and its watcher start together. The watcher gives the hook this long to attach.
_START_SECONDS = 4
_LOOK_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 5
# How long a queued wake that has not run keeps a second from being queued behind it.
_QUEUED_SECONDS = 600
_OPENING = "mail has come"
_WAKE_CLAUDE = 2


def run(hook: Hook, said: Said) -> int:
    if said.in_sub_agent or not hook.dialect.can_be_woken():
        return 0
    return _Watcher(hook, said).run()


class _Watcher:
    def __init__(self, hook: Hook, said: Said) -> None:
        self._hook, self._said = hook, said
        self._started = time.monotonic()
        self._lock: IO[str] | None = None
        self._seated: Session | None = None
        self._attached = False
        # Mail up to this place has been considered.
        self._after = 0
        self._queued: tuple[float, Sequence[Message]] = (0, ())

    def run(self) -> int:
        threading.Thread(target=self._end_with_session, args=(host.find().process,), daemon=True).start()
        pause = _LOOK_SECONDS
        while True:
            try:
                # Anew each time, since a restart may change the address and the operator may change the token.
                if (code := self._step(Session(self._hook, self._said))) is not None:
                    return code
                pause = _LOOK_SECONDS
            except (PostroomError, OSError, subprocess.SubprocessError):
                time.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    def _end_with_session(self, client: host.Process) -> None:
        """A client that is killed sends no signal, and /clear sends none either."""
        while client.runs() and not self._is_replaced():
            time.sleep(0.5)
        os._exit(0)

    def _is_replaced(self) -> bool:
        key, session = self._said.session_key, self._seated
        return bool(key and session and session.desk.seated_session() not in (key, None))

    def _step(self, session: Session) -> int | None:
        """Wait once. Gives an exit code if that is the end."""
        if not self._is_only_watcher(session):
            return 0
        if not self._has_started(session) and time.monotonic() < self._started + _START_SECONDS:
            time.sleep(_LOOK_SECONDS)
            return None
        if not self._take_seat(session):
            return 0
        bookmark = session.bookmark()
        if bookmark.briefing_owed and not self._attached:
            # Only then is the last session's work stale.
            session.attach()
            self._attached = True
        if not (burst_end := self._burst(session, max(bookmark.after, self._after))):
            return None
        if not self._said.session_key and session.desk.seated_session() != session.key:
            # A /clear came during the wait.
            return None
        if session.is_working() or self._wake_is_queued(session):
            time.sleep(_LOOK_SECONDS * 2)
            return None
        code = self._wake_if_worth_it(session)
        self._after = burst_end
        return code

    def _is_only_watcher(self, session: Session) -> bool:
        path = session.desk.file(session.watcher_key, ".watcher")
        if self._lock and self._lock.name == str(path):
            return True
        # The desk's lock keeps a hook that is only looking from being taken for a watcher.
        with session.desk.locked():
            lock = path.open("w")
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        # A new token has a desk of its own, and may be of another journal.
        self._lock, self._seated, self._after = lock, None, 0
        return True

    def _has_started(self, session: Session) -> bool:
        with session.desk.locked():
            return not session.key or (
                session.desk.seated_session() == session.key and session.bookmark_file.exists()
            )

    def _take_seat(self, session: Session) -> bool:
        """Usually the start's hook has done so."""
        with session.desk.locked():
            if self._is_replaced() or session.turned_away():
                return False
            if session.key and not session.bookmark_file.exists():
                session.save(Bookmark(briefing_owed=True))
        self._seated = session
        return True

    def _burst(self, session: Session, after: int) -> int | None:
        """Wait for mail, and then for the end of its burst. Gives the place of that end."""
        asked = time.monotonic()
        page = session.wait(after=after, passive=True)
        if not page["messages"]:
            # A server that is stopping answers at once.
            time.sleep(max(0, asked + 1 - time.monotonic()))
            return None
        enough = time.monotonic() + _LONGEST_BURST_SECONDS
        while page["messages"] and time.monotonic() < enough:
            page = session.wait(timeout=_QUIET_SECONDS, after=page["next_after"], passive=True)
        return page["next_after"]

    def _wake_is_queued(self, session: Session) -> bool:
        at, messages = self._queued
        if not messages or time.monotonic() > at + _QUEUED_SECONDS:
            return False
        untold = {
            message["id"] for message in news.waking(session, session.bookmark(), passive=True).messages
        }
        return any(message["id"] in untold for message in messages)

    def _wake_if_worth_it(self, session: Session) -> int | None:
        with session.desk.locked():
            if self._is_replaced():
                return 0
            bookmark = session.bookmark()
            found = news.waking(session, bookmark, passive=True)
            if not damping.worth_a_wake(session, found.messages, bookmark.idle_wakes):
                return None
            counted = damping.counted(bookmark.idle_wakes, found.messages)
            if not session.dialect.wakes_by_prompt:
                found = news.briefed(session) if bookmark.briefing_owed else found
                code = _tell(session, found)
                session.save(found.told._replace(idle_wakes=counted))
                return code
            session.save(bookmark._replace(idle_wakes=counted))
        # Outside the lock, which the hook of that prompt needs.
        self._queued = (0, ())
        prompted = _prompt(session, found.bare_text(_OPENING))
        self._queued = (time.monotonic(), found.messages)
        return prompted


def _tell(session: Session, found: News) -> int:
    if session.dialect.name == "claude":
        write_whole(sys.stderr.fileno(), found.text(_OPENING))
        return _WAKE_CLAUDE
    Voice().say(session.dialect.context("wake", found.bare_text(_OPENING)))
    return 0


def _prompt(session: Session, text: str) -> int | None:
    if session.dialect.name == "gemini":
        write_whole(
            sys.stdout.fileno(), f"{text}\nThis watcher has ended. Start it again before your turn ends."
        )
        return 0
    subprocess.run(
        ["codex", "queue", f"--thread={session.key}", f"--message={text}"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
        timeout=30,
    )
    return None
