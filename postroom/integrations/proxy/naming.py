"""The proxy's part in keeping one name to one live client. seat.py has the rules."""

import asyncio
from contextlib import suppress
from pathlib import Path

from postroom import connected
from postroom.core.config.home import Home
from postroom.core.errors import PostroomError
from postroom.integrations import host, repositories, runners, seat
from postroom.integrations.desk import Desk
from postroom.integrations.dialects import DIALECTS
from postroom.integrations.hooks import said
from postroom.integrations.identity import Identity
from postroom.integrations.proxy import threads
from postroom.integrations.proxy.protocol import Json

_RETRY_SECONDS = 2


class Naming:
    """`client` is None under the first release's settings and under a user's own. Such a proxy is never refused."""

    def __init__(self, identity: Identity, client: str | None) -> None:
        self._identity, self._client = identity, client
        self._repository = connected.containing(Path.cwd())
        self._sits = bool(self._repository) and (not client or DIALECTS[client].has_known_process)
        self._warned = False

    async def keep_seat(self) -> None:
        """Takes the seat whenever it is vacant, so that it shows that this client lives. Runs until it is cancelled."""
        # Without `connect`'s setting, the daemon keeps a proxy for a minute after its terminal has closed.
        while self._sits and (self._client or not host.find().is_codex_daemon):
            with suppress(OSError, PostroomError):
                await threads.call(self._sit)
            await asyncio.sleep(_RETRY_SECONDS)

    def refusal(self, params: Json) -> str | None:
        """Why this client may not make that call."""
        if not (self._sits and self._client):
            return None
        try:
            found = self._sit()
        except OSError:
            return None
        if found is None:
            return None if self.is_in_job() else runners.refusal(self._identity.chosen_name(), self._client)
        # Under Codex's daemon all terminals are one process, but each call names its session.
        meta = params.get("_meta")
        session = said.session_key(meta.get("sessionId")) if isinstance(meta, dict) else None
        another_terminal = (
            session and host.find().is_codex_daemon and found.session_key not in (None, session)
        )
        if another_terminal or not (found.is_this_proxys() or found.client == host.find().process):
            return seat.refusal(found, self._identity.chosen_name(), self._client)
        return None

    def is_in_job(self) -> bool:
        return runners.is_in_job(Desk(self._identity))

    def warning(self) -> str | None:
        """Given once. A new worktree may have the server's settings and no hooks, so the proxy says it too."""
        if self._warned:
            return None
        self._warned = True
        with suppress(OSError, PostroomError):
            home, name = Home.find(self._identity.home), self._identity.chosen_name()
            return repositories.unasked_sharing(home, self._repository, name)
        return None

    def _sit(self) -> seat.Seat | None:
        """None while a runner has the name."""
        assert self._repository
        desk = Desk(self._identity)
        with desk.locked():
            if runners.job_id() or runners.live(desk):
                return None
            return seat.take_for_proxy(desk, self._repository)
