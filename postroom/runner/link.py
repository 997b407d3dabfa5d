"""The runner's way to Postroom, which waits out any outage."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from postroom import locating
from postroom.clients.asynchronous import AsyncClient
from postroom.core.errors import Conflict, InvalidRequest, NotAllowed, NotFound, PostroomError
from postroom.runner.orders import Orders

Answer = TypeVar("Answer")
Say = Callable[[str], None]

_PAUSE_SECONDS = 0.5


class Link:
    """It names no session, so a result is delivered even if another session has taken the name."""

    def __init__(self, orders: Orders, say: Say) -> None:
        self._home, self._agent, self._say = orders.home, orders.agent, say
        self._clients: dict[tuple[str, str], AsyncClient] = {}
        self._waiting_calls = 0

    async def call(self, request: Callable[[AsyncClient], Awaitable[Answer]]) -> Answer:
        """Repeats the request until it is answered or refused, so it must be safe to repeat."""
        try:
            return await request(self._client())
        except PostroomError as error:
            _raise_refusal(error)
            if not self._waiting_calls:
                self._say(f"Waiting for Postroom. {error.detail}")
        self._waiting_calls += 1
        try:
            answer = await self._repeat(request)
        finally:
            self._waiting_calls -= 1
        if not self._waiting_calls:
            self._say("Postroom answers again.")
        return answer

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def _repeat(self, request: Callable[[AsyncClient], Awaitable[Answer]]) -> Answer:
        while True:
            await asyncio.sleep(_PAUSE_SECONDS * random.uniform(0.5, 1))
            try:
                return await request(self._client())
            except PostroomError as error:
                _raise_refusal(error)

    def _client(self) -> AsyncClient:
        # Found anew each time, since a restart may change the address and the operator may change the token.
        url = locating.url(self._home)
        login = url, locating.agent_token(self._home, url, self._agent)
        if login not in self._clients:
            self._clients[login] = AsyncClient(url=url, token=login[1], home=self._home, retry_seconds=0)
        return self._clients[login]


def _raise_refusal(error: PostroomError) -> None:
    if isinstance(error, Conflict | InvalidRequest | NotAllowed | NotFound):
        raise error
