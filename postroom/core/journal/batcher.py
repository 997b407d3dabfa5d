"""Sends the scripts of concurrent requests to the journal in one round trip, so that they share one fsync."""

import asyncio
import functools
from collections.abc import Sequence
from typing import Any

import hiredis

from postroom.core.config.settings import Settings
from postroom.core.errors import PostroomError, SetupError, TryLater, Unconfirmed
from postroom.core.journal import durability, failures
from postroom.core.journal.batch_connection import BatchConnection, pack
from postroom.core.journal.script import Reply, Result, Script, ScriptCall

# A script, the packed command that runs it, and where its reply goes.
_Request = tuple[Script[..., Any], bytes, asyncio.Future[bytes]]

_CONFIG_GET = pack(*durability.CONFIG_GET)
_MAX_BATCH = 128
_RESEND = "It may or may not be stored: resend it, with the same idempotency_key if it is a message."


class Batcher:
    """Runs scripts over one connection. With `confirm`, no result is given before its writes are on disk."""

    def __init__(self, settings: Settings, journal_id: str, *, confirm: bool) -> None:
        self._settings = settings
        self._journal_id = journal_id
        self._confirm = confirm
        self._url = settings.require("journal_url")
        self._wait = pack("WAITAOF", 1, settings.min_replicas, int(settings.confirm_seconds * 1000))
        self._connection: BatchConnection | None = None
        self._waiting: list[_Request] = []
        self._flusher: asyncio.Task[None] | None = None
        self._loaded: set[Script[..., Any]] = set()
        # The last reply to CONFIG GET on this connection, if it showed a Redis that syncs.
        self._durable_config: Any = None
        # Spares scripts a look at the memory (see `lib/room.lua`), until we idle or Redis's settings change.
        self._ample_at: int | None = None

    @functools.cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        """Kept, since Python 3.11 makes a system call each time that it is asked."""
        return asyncio.get_running_loop()

    async def run(self, call: ScriptCall[Result], **caller: Any) -> Reply[Result]:
        arguments = call.arguments(
            self._settings.key_prefix,
            self._journal_id,
            confirm=self._confirm or None,
            ample_at=self._ample_at,
            **caller,
        )
        command = pack("EVALSHA", call.script.linked.sha, "0", *arguments)
        future: asyncio.Future[bytes] = self._loop.create_future()
        self._waiting.append((call.script, command, future))
        if self._flusher is None:
            self._flusher = self._loop.create_task(self._flush())
        reply = call.decode(await future)
        if reply.ample_at and self._flusher:
            self._ample_at = reply.ample_at
        return reply

    async def close(self) -> None:
        if self._flusher:
            await self._flusher
        if self._connection:
            self._connection.close()

    async def _flush(self) -> None:
        try:
            size = 0
            while self._waiting:
                # Each batch takes half of the requests in progress, which are the last batch and those waiting.
                # Redis then runs one half while this process answers the other.
                size = min((size + len(self._waiting) + 1) // 2, len(self._waiting), _MAX_BATCH)
                batch, self._waiting = self._waiting[:size], self._waiting[size:]
                connection = None
                try:
                    await self._send(connection := await self._prepare(batch), batch)
                except Exception as error:
                    self._fail(batch, error, sent=connection is not None)
        finally:
            self._flusher = self._ample_at = None

    def _fail(self, batch: Sequence[_Request], error: Exception, *, sent: bool) -> None:
        """Any error but the connection's or Redis's is a bug, and is raised as it is to be logged."""
        if isinstance(error, OSError | hiredis.HiredisError):
            error = _unconfirmed(error) if sent and self._confirm else failures.down("journal", error)
        for _, _, future in batch:
            _resolve(future, error)

    def _script_error(self, script: Script[..., Any], reply: str) -> PostroomError:
        error = failures.of_script(script, reply)
        if isinstance(error, TryLater) and self._confirm and not failures.never_ran(reply):
            return _unconfirmed(script.linked.locate(reply))
        return error

    async def _prepare(self, batch: Sequence[_Request]) -> BatchConnection:
        """Connect, check the settings and load the scripts."""
        if not (self._connection and self._connection.is_open):
            self._loaded.clear()
            self._durable_config = None
            self._connection = await BatchConnection.open(self._url, self._settings.confirm_seconds + 2)
        if self._confirm and self._durable_config is None:
            self._check_durability((await self._connection.exchange([_CONFIG_GET]))[0])
        if missing := {script for script, _, _ in batch} - self._loaded:
            loads = [pack("SCRIPT", "LOAD", script.linked.source) for script in missing]
            for script, reply in zip(missing, await self._connection.exchange(loads), strict=True):
                if isinstance(reply, Exception):
                    raise failures.of_script(script, str(reply))
            self._loaded |= missing
        return self._connection

    async def _send(self, connection: BatchConnection, batch: Sequence[_Request]) -> None:
        commands = [command for _, command, _ in batch]
        doubt = None
        if self._confirm:
            # Redis's settings are read right after the writes, which shows that it was syncing when it made them.
            *replies, config, synced = await connection.exchange([*commands, _CONFIG_GET, self._wait])
            doubt = self._doubt(config, synced)
        else:
            replies = await connection.exchange(commands)
        for request, reply in zip(batch, replies, strict=True):
            if not isinstance(reply, Exception):
                _resolve(request[2], doubt if doubt and not reply.startswith(b'{"problem"') else reply)
            elif str(reply).startswith("NOSCRIPT"):
                self._loaded.discard(request[0])
                self._waiting.append(request)
            else:
                _resolve(request[2], self._script_error(request[0], str(reply)))

    def _doubt(self, config: Any, synced: Any) -> Unconfirmed | None:
        """Why a batch may not be on disk, from the replies to CONFIG GET and WAITAOF. None if it is."""
        try:
            self._check_durability(config)
        except (SetupError, TryLater) as error:
            return Unconfirmed(f"{error.detail} This change was not confirmed. {_RESEND}")
        if isinstance(synced, Exception) or synced[0] < 1:
            return Unconfirmed(f"The journal did not confirm this change on disk. {_RESEND}")
        if synced[1] < (wanted := self._settings.min_replicas):
            return Unconfirmed(f"{synced[1]} of POSTROOM_MIN_REPLICAS={wanted} replicas confirmed. {_RESEND}")
        return None

    def _check_durability(self, config: Any) -> None:
        if config != self._durable_config:
            self._durable_config = self._ample_at = None
            durability.check(config, vouched=self._settings.journal_syncs)
            self._durable_config = config


def _unconfirmed(cause: object) -> Unconfirmed:
    reason = str(cause).rstrip(".") or "no answer in time"
    return Unconfirmed(f"The journal did not confirm this change ({reason}). {_RESEND}")


def _resolve(future: asyncio.Future[bytes], outcome: bytes | Exception) -> None:
    if future.done():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
