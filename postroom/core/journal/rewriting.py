"""Having Redis rewrite its append-only file, which is the only way to get deleted text out of it."""

import asyncio
from typing import Any

import redis

from postroom.core.errors import TryLater
from postroom.core.journal import connections

_REWRITE_SECONDS = 300


async def rewrite_aof(url: str) -> None:
    with connections.translated("journal"):
        async with connections.connect_async(url) as client, asyncio.timeout(_REWRITE_SECONDS):
            # A rewrite that is under way began before the deletion, so it has the text too.
            while not await _start_rewrite(client):
                await _await_rewrite(client)
            if await _await_rewrite(client) != "ok":
                raise TryLater("The AOF rewrite failed; the log of the journal's Redis says why.")


async def _start_rewrite(client: Any) -> bool:
    try:
        await client.bgrewriteaof()
    except redis.ResponseError as error:
        if "already in progress" not in str(error):
            raise
        return False
    return True


async def _await_rewrite(client: Any) -> str:
    while True:
        info = await client.info("persistence")
        if not (info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"]):
            return str(info["aof_last_bgrewrite_status"])
        await asyncio.sleep(0.05)
