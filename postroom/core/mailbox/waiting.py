"""Waiting for mail, once or as a stream."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from postroom.core.journal import steps
from postroom.core.mailbox import rendering, scripts
from postroom.core.mailbox.requests import ActiveWaitRequest, WaitRequest, WatchRequest
from postroom.core.mailbox.responses import Message, Waited
from postroom.core.mailbox.tool_results import MOST_IMPORTANT, as_data, compact_all, led_by
from postroom.core.mailbox.waiter import Waiter
from postroom.core.model import limits
from postroom.core.operation import Call, Tool, ToolResult, Who, operation

# Messages by their place in the order of arrival. A request's `after` is such a place.
Arrivals = dict[int, Message]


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
        "Wait up to 50 s for new mail, or with in_reply_to for an answer. Mark what you get, or pass next_after as "
        "after. important: only urgent or high mail, and answers to you.",
        read_only=True,
        run=_wait_for_a_model,
    ),
)
async def wait(call: Call, request: WaitRequest) -> Waited:
    """New mail, oldest first: at once if there is any, and none at the timeout. This marks nothing."""
    if seconds := limits.wait_seconds(call.settings, request.timeout):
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

    async def look(first: bool) -> Arrivals:
        nonlocal after
        found = await watch.look(after, first=first)
        after = max(found, default=after)
        return found

    async with aclosing(watch.repeat(look, quiet_seconds)) as batches:
        async for batch in batches:
            yield batch


class _Watch(Waiter):
    """The looks of one request. A passive one's are no calls of the session, and they keep the agent connected."""

    def __init__(self, call: Call, request: WatchRequest, *, full: bool = True) -> None:
        super().__init__(_as_onlooker(call) if request.passive else call)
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
        self.renew_within(found.get("renew_ms"))
        places = {rendered["seq"]: rendered["place"] for rendered in found["messages"]}
        shaped = await rendering.complete(self.call, found["messages"], reply, full=self._full)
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
