"""One connection to Redis, on which commands go out together and their replies come back together."""

import asyncio
from typing import Any

import hiredis
from redis.asyncio.connection import AbstractConnection

from postroom.core.journal import connections


def pack(*command: str | bytes | int) -> bytes:
    packed: bytes = hiredis.pack_command(command)  # type: ignore[arg-type]
    return packed


class BatchConnection(asyncio.Protocol):
    """redis-py connects and signs in, then hands over the socket: its streams would wake a task for each reply."""

    def __init__(self, connection: AbstractConnection, timeout_seconds: float) -> None:
        assert connection._writer
        # Kept, because its writer closes the socket when it is collected.
        self._connection = connection
        self._transport = connection._writer.transport
        self._timeout_seconds = timeout_seconds
        self._loop = asyncio.get_running_loop()
        self._reader = hiredis.Reader()
        self._replies: list[Any] = []
        self._expected = 0
        self._answered: asyncio.Future[list[Any]] | None = None
        self._deadline, self._watching = 0.0, False
        self._transport.set_protocol(self)

    @classmethod
    async def open(cls, url: str, timeout_seconds: float) -> "BatchConnection":
        connection = connections.connect_async(url).connection_pool.make_connection()  # type: ignore[no-untyped-call]
        async with asyncio.timeout(timeout_seconds):
            await connection.connect()
        return cls(connection, timeout_seconds)

    @property
    def is_open(self) -> bool:
        return not self._transport.is_closing()

    def exchange(self, packed: list[bytes]) -> asyncio.Future[list[Any]]:
        """A reply to each command, which may be a hiredis.ReplyError. One exchange runs at a time."""
        if not self.is_open:
            raise ConnectionError("the connection was closed")
        self._answered, self._replies, self._expected = self._loop.create_future(), [], len(packed)
        self._transport.write(b"".join(packed))
        self._deadline = self._loop.time() + self._timeout_seconds
        if not self._watching:
            self._watch()
        return self._answered

    def close(self, reason: str = "the connection was closed") -> None:
        self._transport.abort()
        if self._answered and not self._answered.done():
            self._answered.set_exception(ConnectionError(reason))

    def data_received(self, data: bytes) -> None:
        self._reader.feed(data)
        while (reply := self._reader.gets()) is not False:
            self._replies.append(reply)
        if len(self._replies) > self._expected:
            self.close("Redis said more than it was asked")
        elif len(self._replies) == self._expected and self._answered and not self._answered.done():
            self._answered.set_result(self._replies)

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def _watch(self) -> None:
        """One timer follows the deadline of whichever exchange is open, so that each need not make its own."""
        self._watching = bool(self._answered and not self._answered.done())
        if self._watching and self._loop.time() < self._deadline:
            self._loop.call_at(self._deadline, self._watch)
        elif self._watching:
            self.close("no answer in time")
