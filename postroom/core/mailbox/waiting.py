"""Waiting for mail, once or as a stream. A waiter looks, then sleeps until the doorbell rings."""

import asyncio
import math
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace

from postroom.core.journal import steps
from postroom.core.mailbox import rendering, scripts
from postroom.core.mailbox.requests import ActiveWaitRequest, WaitRequest, WatchRequest
from postroom.core.mailbox.responses import Message, Waited
from postroom.core.mailbox.tool_results import MOST_IMPORTANT, as_data, compact_all, led_by
from postroom.core.model import limits
from postroom.core.operation import Call, Tool, ToolResult, Who, operation

# Messages by their place in the order of arrival. A request's `after` is such a place.
Arrivals = dict[int, Message]

_DEFAULT_SECONDS = 30


async def _wait_for_a_model(call: Call, request: ActiveWaitRequest) -> ToolResult:
    asked = WaitRequest.model_construct(**{name: getattr(request, name) for name in request.model_fields_set})
    waited = await wait(call, asked)
    hidden = await _important_after(call, asked, waited["next_after"]) if waited["messages"] else []
    return led_by(hidden, as_data({**waited, "messages": compact_all(waited["messages"])}))


@operation(
    "GET /v1/wait",
    who=Who.AGENT,
    waits=True,
    tool=Tool(
        "wait_for_messages",
        "Wait up to 50 s for new mail, or with in_reply_to for the answer to your question or task. Marks nothing, so "
        "mark what you get, or pass next_after as after. Empty at the timeout: call again if you still need it.",
        read_only=True,
        run=_wait_for_a_model,
    ),
)
async def wait(call: Call, request: WaitRequest) -> Waited:
    """New mail, oldest first: at once if there is any, and none at the timeout. This marks nothing."""
    limits.check(call.settings, "max_wait_seconds", "`timeout`", request.timeout or 0)
    default_seconds = min(_DEFAULT_SECONDS, call.settings.max_wait_seconds)
    seconds = default_seconds if request.timeout is None else request.timeout
    if seconds:
        async with aclosing(arrivals(call, request, quiet_seconds=seconds)) as batches:
            # The first batch is what is there already, and the second is what comes within the time.
            found = await anext(batches) or await anext(batches, {})
    else:
        # A hook asks this at every tool call, so it takes one script and no doorbell.
        found = await _Watch(call, request).look(request.after, first=True)
    return {"messages": list(found.values()), "next_after": max(found, default=request.after)}


async def arrivals(call: Call, request: WatchRequest, *, quiet_seconds: float) -> AsyncGenerator[Arrivals]:
    """What matches now, then each later batch, or an empty one after `quiet_seconds` without any."""
    watch, after = _Watch(call, request), request.after
    doorbell, clock = call.journal.doorbell, asyncio.get_running_loop().time

    async def look(*, first: bool) -> Arrivals:
        bell.clear()
        return await watch.look(after, first=first)

    async def time_to_look(deadline: float) -> bool:
        return await _rings(bell, min(deadline, watch.renew_at)) or watch.renew_at < deadline

    # Listening starts before the first look, so nothing can arrive between the two unheard.
    with doorbell.listening(await watch.call.agent_name()) as bell:
        found = await look(first=True)
        while True:
            yield found
            if doorbell.closed:
                return
            after, deadline = max(found, default=after), clock() + quiet_seconds
            found = await look(first=False) if found else {}
            while not found and not doorbell.closed and await time_to_look(deadline):
                found = await look(first=False)


class _Watch:
    """The looks of one request. A passive one's are no calls of the session, and they keep the agent connected."""

    def __init__(self, call: Call, request: WatchRequest, *, full: bool = True) -> None:
        self.call = _as_onlooker(call) if request.passive else call
        # When, on the loop's clock, it must look again to stay connected.
        self.renew_at = math.inf
        self._request, self._full = request, full
        self._limit = limits.page_size(call.settings, request.limit, default=20)

    async def look(self, after: int, *, first: bool) -> Arrivals:
        request = self._request
        reply = await steps.run_whole(
            self.call.read,
            scripts.find_arrivals(
                after=after,
                limit=self._limit,
                first_look=first,
                full=self._full,
                passive=request.passive,
                important=request.important,
                min_priority=request.min_priority,
                sender=request.sender,
                in_reply_to=request.in_reply_to,
            ),
        )
        found = reply.result
        if "renew_ms" in found:
            self.renew_at = asyncio.get_running_loop().time() + found["renew_ms"] / 1000
        places = {rendered["seq"]: rendered["place"] for rendered in found["messages"]}
        shaped = await rendering.complete(self.call, found["messages"], reply.now_ms, full=self._full)
        return {places[message["seq"]]: message for message in shaped}


async def _important_after(call: Call, request: WatchRequest, after: int) -> list[Message]:
    """The important mail that a wait left for later, with the urgent first."""
    most = min(MOST_IMPORTANT, call.settings.max_page)

    async def look(**narrower: object) -> Arrivals:
        wanted = request.model_copy(update={"important": True, "limit": most, **narrower})
        return await _Watch(_as_onlooker(call), wanted, full=False).look(after, first=False)

    if found := await look():
        found = await look(min_priority="urgent") | found
    return list(found.values())[:most]


def _as_onlooker(call: Call) -> Call:
    return replace(call, caller=replace(call.caller, onlooker=True))


async def _rings(bell: asyncio.Event, deadline: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            return await bell.wait()
    return False
