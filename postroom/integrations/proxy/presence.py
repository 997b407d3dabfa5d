"""Keeping the agent `connected` in the roster. The proxy lives as long as its client, so it holds a passive wait."""

import asyncio
import random
import time
from typing import Any

from postroom.integrations.identity import Identity
from postroom.integrations.proxy import upstream

# No mail lies past this place, so the wait gives nothing, and ends at the server's own timeout.
_WAIT = "/v1/wait?passive=true&after=10000000000000"
# Well over that timeout. It ends a wait whose connection was lost without a word.
_WAIT_SECONDS = 90
_FIRST_PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 10
_OLDER_SERVER_PAUSE_SECONDS = 600


async def hold(identity: Identity, *, after: asyncio.Task[Any]) -> None:
    """Runs until it is cancelled, and reports nothing: the model hears of a fault at its next call."""
    await asyncio.wait([after])
    pause: float = _FIRST_PAUSE_SECONDS
    while True:
        started = time.monotonic()
        status = await _wait(identity)
        if status in (400, 422):
            await asyncio.sleep(_OLDER_SERVER_PAUSE_SECONDS)
        elif status == 200:
            pause = _FIRST_PAUSE_SECONDS
            # A server that is stopping answers at once.
            await asyncio.sleep(started + pause - time.monotonic())
        else:
            # At random, so that a restarted server's agents do not all come back together.
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


async def _wait(identity: Identity) -> int | None:
    """The status of one wait, if it got one."""
    try:
        async with asyncio.timeout(_WAIT_SECONDS), await upstream.client(identity) as http:
            return (await http.get(_WAIT)).status_code
    except Exception:
        return None
