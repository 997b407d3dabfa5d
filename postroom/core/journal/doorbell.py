"""Tells this producer's waiters when to look again. They all share one read of the journal."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from postroom.core.config.settings import Settings
from postroom.core.errors import PostroomError
from postroom.core.journal import connections

_BLOCK_SECONDS = 5
# Listen under this name, which is no agent's, to hear of every event.
EVERYONE = "*"


class Doorbell:
    def __init__(self, settings: Settings) -> None:
        self.closed = False
        self._client: Any = connections.connect_async(settings.require("journal_url"))
        self._prefix = settings.key_prefix
        self._bells: dict[str, set[asyncio.Event]] = defaultdict(set)
        self._reader: asyncio.Task[None] | None = None

    @contextmanager
    def listening(self, agent: str) -> Iterator[asyncio.Event]:
        """An event that is set after any later change that concerns the agent. Clear it, then look."""
        bell = asyncio.Event()
        self._bells[agent].add(bell)
        if self._reader is None:
            self._reader = asyncio.create_task(self._read())
        try:
            yield bell
        finally:
            self._bells[agent].discard(bell)
            if not self._bells[agent]:
                del self._bells[agent]

    async def close(self) -> None:
        """Ends every wait and stream."""
        self.closed = True
        self._ring(list(self._bells))
        if self._reader:
            self._reader.cancel()
        await self._client.aclose()

    async def _read(self) -> None:
        """Runs only while someone waits, so that sends pay nothing for it otherwise."""
        try:
            while self._bells:
                try:
                    with connections.translated("journal"):
                        await self._follow()
                except PostroomError:
                    self._ring(list(self._bells))
                    await asyncio.sleep(0.25)
        finally:
            self._reader = None

    async def _follow(self) -> None:
        async with asyncio.timeout(_BLOCK_SECONDS):
            last = int(await self._client.hget(f"{self._prefix}meta", "seq") or 0)
        # A waiter may have looked before that seq. Everyone looks once more, which leaves no gap.
        self._ring(list(self._bells))
        idle_since = None
        clock = asyncio.get_running_loop().time
        while idle_since is None or clock() - idle_since < 1:
            async with asyncio.timeout(2 * _BLOCK_SECONDS):
                read = await self._client.xread(
                    {f"{self._prefix}journal": f"{last}-0"}, 500, _BLOCK_SECONDS * 1000
                )
            for id, fields in read[0][1] if read else ():
                # Events may have moved to the database before they were read here.
                missed = (seq := int(id.partition(b"-")[0])) > last + 1
                self._ring(list(self._bells) if missed else self._concerned(fields[b"event"]))
                last = seq
            idle_since = None if self._bells else idle_since or clock()

    def _concerned(self, stored: bytes) -> Iterable[str]:
        try:
            event = orjson.loads(stored)
        except orjson.JSONDecodeError:
            return list(self._bells)
        message = event.get("message", {})
        return {
            EVERYONE,
            *message.get("recipients", message.get("to", ())),
            *message.get("copied", ()),
            *(delivery["agent"] for delivery in event.get("deliveries", ())),
            *([event["agent"]["name"]] if "agent" in event else ()),
            *([event["by"]] if "session" in event or "task" in event else ()),
        }

    def _ring(self, agents: Iterable[str]) -> None:
        for agent in agents:
            for bell in self._bells.get(agent, ()):
                bell.set()
