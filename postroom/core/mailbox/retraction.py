"""Taking a message back, and purging its text from the journal's files."""

import asyncio
from typing import Any

import redis

from postroom.core import connections
from postroom.core.errors import TryLater, Unconfirmed
from postroom.core.office import Office
from postroom.core.tokens import Caller
from postroom.core.wire import Retracted

_REWRITE_SECONDS = 300


async def retract(office: Office, caller: Caller, message_id: str, *, purge: bool = False) -> Retracted:
    """After a purge returns, the text is in none of the journal's files."""
    if purge:
        await office.require_operator(caller)
    found = (await office.change("retract", caller, id=message_id, purge=purge)).result
    if purge:
        try:
            await _rewrite_aof(office.settings.require("journal_url"))
        except TryLater as error:
            raise Unconfirmed(
                f"The text is deleted, but may still be in the journal's files. {error.detail} "
                "Purge again, or run BGREWRITEAOF on the journal's Redis."
            ) from error
    return {"id": message_id, "seq": found["seq"], "retracted": True, "purged": found["purged"]}


async def _rewrite_aof(url: str) -> None:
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
