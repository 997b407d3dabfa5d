"""A request that waits. It looks, then sleeps until the doorbell rings or it must show that it is still there."""

import asyncio
import math
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from postroom.core.operation import Call

Found = TypeVar("Found")


class Waiter:
    def __init__(self, call: Call) -> None:
        self.call = call
        self._clock = asyncio.get_running_loop().time
        self._renew_at = math.inf

    def renew_within(self, ms: float | None) -> None:
        """Have the next look come within this time, to stay connected or to keep a lease."""
        self._renew_at = math.inf if ms is None else self._clock() + ms / 1000

    async def repeat(
        self, look: Callable[[bool], Awaitable[Found]], quiet_seconds: float
    ) -> AsyncGenerator[Found]:
        """What the first look finds, then each later find, or an empty one after `quiet_seconds` without any.

        `look` is told whether it is the first.
        """
        doorbell = self.call.journal.doorbell

        async def again(first: bool = False) -> Found:
            bell.clear()
            return await look(first)

        # Listening starts before the first look, so nothing can arrive between the two unheard.
        with doorbell.listening(await self.call.agent_name()) as bell:
            found = await again(first=True)
            while True:
                yield found
                if doorbell.closed:
                    return
                deadline = self._clock() + quiet_seconds
                found = found and await again()
                while not found and not doorbell.closed and await self._time_to_look(bell, deadline):
                    found = await again()
                # A lease counts from the end of a wait.
                if not found and self._renew_at < math.inf and not self.call.caller.onlooker:
                    found = await again()

    async def _time_to_look(self, bell: asyncio.Event, deadline: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(min(deadline, self._renew_at)):
                return await bell.wait()
        return self._renew_at < deadline
