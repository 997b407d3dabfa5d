"""What the server offers, or else last offered: a client lists tools once, maybe before `postroom up`."""

import asyncio
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from postroom.core.config.home import Home, write_private
from postroom.core.errors import PostroomError
from postroom.integrations.identity import Identity
from postroom.integrations.proxy import protocol, threads, upstream
from postroom.integrations.proxy.protocol import Json, RpcError

# How long a slow server is waited for when its last offer can stand in.
PREFER_FRESH_SECONDS = 3
# And when nothing can. Claude Code gives a server 30 s to start.
PATIENCE_SECONDS = 25
# A client's greeting and its list of tools come together, and share one fetch.
_SHARED_SECONDS = 5


class Offer(NamedTuple):
    instructions: str | None
    tools: list[Json]


class Offers:
    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        self._fetching: asyncio.Task[Offer | PostroomError] | None = None
        self._started = 0.0

    def fetch(self) -> asyncio.Task[Offer | PostroomError]:
        """The fetch that is under way or has just succeeded, or else a new one."""
        last, recent = self._fetching, time.monotonic() - self._started < _SHARED_SECONDS
        if last and (
            not last.done() or (recent and not last.exception() and isinstance(last.result(), Offer))
        ):
            return last
        self._fetching, self._started = asyncio.create_task(self._fetch()), time.monotonic()
        return self._fetching

    async def get(self) -> Offer:
        fetching = self.fetch()
        # A fetch that is given up on here goes on, so that the next start finds its offer in the file.
        await asyncio.wait([fetching], timeout=self._started + PREFER_FRESH_SECONDS - time.monotonic())
        if fetching.done() and isinstance(fresh := fetching.result(), Offer):
            return fresh
        if remembered := self._remembered():
            return remembered
        if isinstance(outcome := await asyncio.shield(fetching), PostroomError):
            raise outcome
        return outcome

    async def _fetch(self) -> Offer | PostroomError:
        """A failure is returned, since nobody may be waiting for it."""
        try:
            about, listed = await upstream.describe(self._identity, PATIENCE_SECONDS)
            offer = _parse({"instructions": about.get("instructions"), "tools": listed.get("tools")})
        except PostroomError as error:
            return error
        except (RpcError, ValueError) as error:
            return PostroomError(f"The server answered, but not as Postroom does: {error}. Check the URL.")
        await threads.call(lambda: self._remember(offer))
        return offer

    def _file(self) -> Path:
        return Home.find(self._identity.home).path / "mcp-tools.json"

    def _remembered(self) -> Offer | None:
        with suppress(OSError, ValueError):
            return _parse(json.loads(self._file().read_bytes()))
        return None

    def _remember(self, offer: Offer) -> None:
        with suppress(OSError, PostroomError):
            if offer != self._remembered():
                write_private(self._file(), protocol.dumps(offer._asdict()))


def _parse(found: object) -> Offer:
    if isinstance(found, dict):
        instructions, tools = found.get("instructions"), found.get("tools")
        if isinstance(instructions, str | None) and isinstance(tools, list) and all(map(_is_tool, tools)):
            return Offer(instructions, tools)
    raise ValueError("it gave no list of tools")


def _is_tool(tool: object) -> bool:
    return isinstance(tool, dict) and {"name", "inputSchema"} <= tool.keys()
