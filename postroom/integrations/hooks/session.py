"""One session of a coding client, as its hooks see it: its agent, its seat, its bookmark and its mail."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from postroom.clients import plain, policy
from postroom.integrations import runners
from postroom.integrations.desk import Desk
from postroom.integrations.dialects import Dialect
from postroom.integrations.hooks import bookmarks
from postroom.integrations.hooks.bookmarks import Bookmark
from postroom.integrations.hooks.said import Said
from postroom.integrations.identity import Identity

if TYPE_CHECKING:
    from postroom.clients.blocking import Client
    from postroom.core.mailbox.responses import Attached, Waited

# A turn that fails, or is interrupted, may run no hook. So a session is taken for idle after this much silence.
_WORKING_SECONDS = 60


class Hook(NamedTuple):
    """What a hook's command line says."""

    event: str
    dialect: Dialect
    identity: Identity
    calm: bool = False
    asks_for_watcher: bool = False


class Session:
    def __init__(self, hook: Hook, said: Said) -> None:
        self.hook, self.said, self.dialect = hook, said, hook.dialect
        self.desk = Desk(hook.identity)
        self.key = said.session_key or self.desk.seated_session()
        # Gemini CLI's watcher is told of no session, and serves whichever has the name.
        self.watcher_key = None if self.dialect.name == "gemini" else said.session_key

    def turned_away(self) -> str | None:
        """Take the agent's name, unless another live client has it: then say so. Hold the desk's lock."""
        if runners.live(self.desk):
            return runners.refusal(self.hook.identity.chosen_name(), self.dialect.name)
        if not self.key or (self.hook.event != "session-start" and self.desk.is_plainly_seated(self.key)):
            return None
        from postroom import connected
        from postroom.integrations import seat

        other = seat.take_for_session(
            self.desk,
            self.key,
            connected.containing(Path.cwd()),
            replaces=self.hook.event == "session-start" and self.said.source != "startup",
            hold=self.dialect.has_known_process and not self.said.by_hand,
        )
        return seat.refusal(other, self.hook.identity.chosen_name(), self.dialect.name) if other else None

    @property
    def bookmark_file(self) -> Path:
        return self.desk.file(self.key, ".json")

    def bookmark(self) -> Bookmark:
        return bookmarks.load(self.bookmark_file)

    def save(self, bookmark: Bookmark) -> None:
        bookmarks.save(self.bookmark_file, bookmark)

    def note_working(self, working: bool) -> None:
        if self.dialect.wakes_by_prompt:
            stamp = self.desk.file(self.key, ".working")
            stamp.touch() if working else stamp.unlink(missing_ok=True)

    def is_working(self) -> bool:
        with suppress(FileNotFoundError):
            return abs(time.time() - self.desk.file(self.key, ".working").stat().st_mtime) < _WORKING_SECONDS
        return False

    def is_watched(self) -> bool:
        return bool(self.desk.is_watched(self.watcher_key))

    def client(self) -> Client:
        from postroom.clients.short_lived import ShortLivedClient

        return ShortLivedClient(url=self.desk.login.url, token=self.desk.login.token, retry_seconds=0)

    def attach(self) -> Attached:
        with self.client() as client:
            return client.attach(self.key)

    def wait(self, **query: Any) -> Waited:
        """As the client's `wait`, which for a local Postroom need not be imported."""
        url, token = self.desk.login.url, self.desk.login.token
        if not policy.is_plain(url):
            with self.client() as client:
                return client.wait(**query)
        patience = query.get("timeout", 30) + policy.TIMEOUT_SECONDS
        waited: Waited = plain.request(url, policy.headers(token), "GET", "/v1/wait", query, None, patience)
        return waited
