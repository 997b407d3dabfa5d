"""Waiting for mail, once or as a stream. A waiter looks, then sleeps until the doorbell rings."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from postroom.core.mailbox import messages, scripts
from postroom.core.mailbox.requests import WaitRequest, WatchRequest
from postroom.core.mailbox.responses import Message, Waited
from postroom.core.mailbox.tool_results import as_data, compact_all
from postroom.core.model import limits
from postroom.core.operation import Call, Tool, Who, operation

# Messages by their place in the order of arrival. A request's `after` is such a place.
Arrivals = dict[int, Message]

_DEFAULT_SECONDS = 30


@operation(
    "GET /v1/wait",
    who=Who.AGENT,
    waits=True,
    tool=Tool(
        "wait_for_messages",
        "Wait up to 50 s for new mail, or with in_reply_to for replies to that message. Marks nothing, so mark what "
        "you get, or pass next_after as after. Empty at the timeout: call again if you still need it.",
        read_only=True,
        show=lambda waited: as_data({**waited, "messages": compact_all(waited["messages"])}),
    ),
)
async def wait(call: Call, request: WaitRequest) -> Waited:
    """New mail, oldest first: at once if there is any, and none at the timeout. This marks nothing."""
    limits.check(call.settings, "max_wait_seconds", "`timeout`", request.timeout or 0)
    default_seconds = min(_DEFAULT_SECONDS, call.settings.max_wait_seconds)
    seconds = default_seconds if request.timeout is None else request.timeout
    async with aclosing(arrivals(call, request, quiet_seconds=seconds)) as batches:
        # The first batch is what is there already, and the second is what comes within the time.
        found = await anext(batches)
        if not found and seconds:
            found = await anext(batches, {})
    return {"messages": list(found.values()), "next_after": max(found, default=request.after)}


async def arrivals(call: Call, request: WatchRequest, *, quiet_seconds: float) -> AsyncGenerator[Arrivals]:
    """What matches now, then each later batch, or an empty one after `quiet_seconds` without any."""
    limit, after = limits.page_size(call.settings, request.limit, default=20), request.after
    doorbell, clock = call.journal.doorbell, asyncio.get_running_loop().time

    async def look(*, first: bool) -> Arrivals:
        bell.clear()
        reply = await call.read(
            scripts.find_arrivals(
                after=after,
                limit=limit,
                first_look=first,
                sender=request.sender,
                in_reply_to=request.in_reply_to,
            )
        )
        return {one["place"]: messages.shape(one, reply.now_ms, full=True) for one in reply.result}

    # Listening starts before the first look, so nothing can arrive between the two unheard.
    with doorbell.listening(await call.agent_name()) as bell:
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
