"""Waiting for mail, once or as a stream. A waiter looks, then sleeps until the doorbell rings."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from postroom.core import limits, messages, roster
from postroom.core.office import Office
from postroom.core.requests import Waiting, Watching
from postroom.core.tokens import Caller
from postroom.core.wire import Message, Waited
from producer.doorbell import Doorbell

# Messages by their place in the order of waiting, which is what `after` counts in.
Batch = dict[int, Message]

_DEFAULT_SECONDS = 30


async def wait(office: Office, doorbell: Doorbell, caller: Caller, waiting: Waiting) -> Waited:
    limits.check(office.settings, "max_wait_seconds", "`timeout`", waiting.timeout or 0)
    seconds = (
        min(_DEFAULT_SECONDS, office.settings.max_wait_seconds)
        if waiting.timeout is None
        else waiting.timeout
    )
    async with aclosing(arrivals(office, doorbell, caller, waiting, quiet_seconds=seconds)) as batches:
        # The first batch is what is there already; the second, what came within the time.
        found = await anext(batches)
        if not found and seconds:
            found = await anext(batches, {})
    return {"messages": list(found.values()), "next_after": max(found, default=waiting.after)}


async def arrivals(
    office: Office, doorbell: Doorbell, caller: Caller, watching: Watching, *, quiet_seconds: float
) -> AsyncGenerator[Batch]:
    """What matches now, then each later batch, or an empty one after `quiet_seconds` without any."""
    limit, after = limits.page_size(office.settings, watching.limit, default=20), watching.after
    filters = {"from": watching.sender, "in_reply_to": watching.in_reply_to, "limit": limit}
    clock = asyncio.get_running_loop().time

    async def look(*, first: bool) -> Batch:
        bell.clear()
        reply = await office.read("wait", caller, after=after, first_look=first, **filters)
        return {view["place"]: messages.shape(view, reply.now_ms, full=True) for view in reply.result}

    # Listening starts before the first look, so nothing can arrive between the two unheard.
    with doorbell.listening((await roster.whoami(office, caller))["name"]) as bell:
        found = await look(first=True)
        while True:
            yield found
            if doorbell.closed:
                return
            after, deadline = max(found, default=after), clock() + quiet_seconds
            found = await look(first=False) if found else {}
            while not found and not doorbell.closed and await _rings(bell, deadline):
                found = await look(first=False)


async def _rings(bell: asyncio.Event, deadline: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            return await bell.wait()
    return False
