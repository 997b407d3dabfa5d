"""One connection to Redis, on which commands go out together and their replies come back together."""

import asyncio
import socket
from collections.abc import Iterator
from typing import Any, cast

import hiredis
from redis.asyncio.connection import Connection, SSLConnection

from postroom.core.journal import connections


def pack(*command: str | bytes | int) -> bytes:
    packed: bytes = hiredis.pack_command(command)  # type: ignore[arg-type]
    return packed


class BatchConnection(asyncio.Protocol):
    """redis-py's own connection takes twice the CPU for an exchange, which a lone send cannot afford."""

    def __init__(self, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self._loop = asyncio.get_running_loop()
        self._reader = hiredis.Reader()
        self._replies: list[Any] = []
        self._expected = 0
        self._answered: asyncio.Future[list[Any]] | None = None
        self._deadline, self._watching = 0.0, False

    @classmethod
    async def open(cls, url: str, timeout_seconds: float) -> "BatchConnection":
        # This one never connects. It is redis-py's reading of the URL, so that the URL means what it does elsewhere.
        wanted: Connection = connections.connect_async(url).connection_pool.make_connection()  # type: ignore[no-untyped-call]
        tls = wanted.ssl_context.get() if isinstance(wanted, SSLConnection) else None
        async with asyncio.timeout(min(timeout_seconds, wanted.socket_connect_timeout or timeout_seconds)):
            transport, opened = await asyncio.get_running_loop().create_connection(
                lambda: cls(timeout_seconds), wanted.host, wanted.port, ssl=tls
            )
        try:
            _keep_alive(transport.get_extra_info("socket"), wanted)
            for command in _greeting(wanted):
                if isinstance(reply := (await opened.exchange([command]))[0], Exception):
                    raise reply
        except BaseException:
            opened.close()
            raise
        return opened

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

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)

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
        """Times out the open exchange. One timer serves many exchanges, since making one for each is costly."""
        self._watching = bool(self._answered and not self._answered.done())
        if self._watching and self._loop.time() < self._deadline:
            self._loop.call_at(self._deadline, self._watch)
        elif self._watching:
            self.close("no answer in time")


def _keep_alive(connected: socket.socket, wanted: Connection) -> None:
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, wanted.socket_keepalive)
    for option, value in wanted.socket_keepalive_options.items():  # type: ignore[attr-defined]
        connected.setsockopt(socket.IPPROTO_TCP, option, value)


def _greeting(wanted: Connection) -> Iterator[bytes]:
    if wanted.username or wanted.password:
        yield pack("AUTH", wanted.username or "default", wanted.password or "")
    else:
        # A Redis that wants a password says so here. Unlike PING, this is answered while it is busy or loading.
        yield pack("HELLO", 2)
    if wanted.client_name:
        yield pack("CLIENT", "SETNAME", wanted.client_name)
    if wanted.db:
        yield pack("SELECT", wanted.db)
