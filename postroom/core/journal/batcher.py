"""The journal, for the producer: concurrent requests share one round trip, and so one fsync."""

import asyncio
from collections.abc import Sequence
from typing import Any

from postroom.core import durability, scripts
from postroom.core.errors import PostroomError, SetupError, TryLater, Unconfirmed
from postroom.core.link import Link, pack
from postroom.core.scripts import Reply
from postroom.core.settings import Settings

# A script's name, the packed command that runs it, and where its reply goes.
_Request = tuple[str, bytes, asyncio.Future[bytes]]

_CONFIG_GET = pack(*durability.CONFIG_GET)
_MAX_BATCH = 128
_RESEND = "It may or may not be stored: resend it, with the same idempotency_key if it is a message."


class Pipeline:
    """Runs scripts over one connection. With `confirm`, no result is given before its writes are on disk."""

    def __init__(self, settings: Settings, journal_id: str, *, confirm: bool) -> None:
        self._settings = settings
        self._journal_id = journal_id
        self._confirm = confirm
        self._url = settings.require("journal_url")
        self._wait = pack("WAITAOF", 1, settings.min_replicas, int(settings.confirm_seconds * 1000))
        self._link: Link | None = None
        self._waiting: list[_Request] = []
        self._flusher: asyncio.Task[None] | None = None
        self._loaded: set[str] = set()
        # The last reply to CONFIG GET on this link, if it showed a Redis that syncs.
        self._durable_config: Any = None

    async def run(self, name: str, args: dict[str, Any], *texts: bytes) -> Reply:
        if self._confirm:
            args["confirm"] = True
        sha, prefix = scripts.script(name).sha, self._settings.key_prefix
        command = pack("EVALSHA", sha, "0", prefix, self._journal_id, scripts.encode(args), *texts)
        loop = asyncio.get_running_loop()
        future: asyncio.Future[bytes] = loop.create_future()
        self._waiting.append((name, command, future))
        if self._flusher is None:
            self._flusher = loop.create_task(self._flush())
        return scripts.decode(await future)

    async def close(self) -> None:
        if self._flusher:
            await self._flusher
        if self._link:
            self._link.close()

    async def _flush(self) -> None:
        try:
            size = 0
            while self._waiting:
                # Half of the callers at work, so that Redis runs one half while this process answers the other.
                size = min((size + len(self._waiting) + 1) // 2, len(self._waiting), _MAX_BATCH)
                batch, self._waiting = self._waiting[:size], self._waiting[size:]
                try:
                    await self._send(await self._prepare(batch), batch)
                except Exception as error:
                    self._fail(batch, error)
        finally:
            self._flusher = None

    def _fail(self, batch: Sequence[_Request], error: Exception) -> None:
        if not isinstance(error, PostroomError):
            reason = str(error).rstrip(".") or "no answer in time"
            error = (
                Unconfirmed(f"The journal did not confirm this change ({reason}). {_RESEND}")
                if self._confirm
                else TryLater(f"The journal is not available ({reason}). Try again.", code="journal_down")
            )
        for _, _, future in batch:
            _resolve(future, error)

    async def _prepare(self, batch: Sequence[_Request]) -> Link:
        """Connect, check the settings and load the scripts."""
        if not (self._link and self._link.is_open):
            self._loaded.clear()
            self._durable_config = None
            self._link = await Link.open(self._url, self._settings.confirm_seconds + 2)
        if self._confirm and self._durable_config is None:
            self._check_durability((await self._link.exchange([_CONFIG_GET]))[0])
        if missing := {name for name, _, _ in batch} - self._loaded:
            loads = [pack("SCRIPT", "LOAD", scripts.script(name).source) for name in missing]
            for reply in await self._link.exchange(loads):
                if isinstance(reply, Exception):
                    raise reply
            self._loaded |= missing
        return self._link

    async def _send(self, link: Link, batch: Sequence[_Request]) -> None:
        commands = [command for _, command, _ in batch]
        doubt = None
        if self._confirm:
            # The settings are read behind the writes, so they are known to have held for these very writes.
            *replies, config, synced = await link.exchange([*commands, _CONFIG_GET, self._wait])
            doubt = self._doubt(config, synced)
        else:
            replies = await link.exchange(commands)
        for request, reply in zip(batch, replies, strict=True):
            if not isinstance(reply, Exception):
                _resolve(request[2], doubt if doubt and not reply.startswith(b'{"problem"') else reply)
            elif str(reply).startswith("NOSCRIPT"):
                self._loaded.discard(request[0])
                self._waiting.append(request)
            else:
                self._fail([request], reply)

    def _doubt(self, config: Any, synced: Any) -> Unconfirmed | None:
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
            self._durable_config = None
            durability.check(config, vouched=self._settings.journal_syncs)
            self._durable_config = config


def _resolve(future: asyncio.Future[bytes], outcome: bytes | Exception) -> None:
    if future.done():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
