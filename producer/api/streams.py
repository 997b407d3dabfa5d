"""Mail as server-sent events."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Annotated

import orjson
from fastapi import Header
from fastapi.responses import StreamingResponse
from pydantic import BeforeValidator

from postroom.core.agents.scripts import keep_present
from postroom.core.errors import PostroomError
from postroom.core.mailbox import waiting
from postroom.core.mailbox.requests import WatchRequest
from postroom.core.mailbox.responses import Message
from postroom.core.model.fields import Seq
from postroom.core.operation import Call, Who, operation
from producer.api import problems

KEEP_ALIVE_SECONDS = 15
_LastEventId = Annotated[Seq | None, Header(), BeforeValidator(lambda given: given or None)]


class EventStream(StreamingResponse):
    media_type = "text/event-stream"

    def __init__(self, frames: AsyncIterator[bytes]) -> None:
        super().__init__(frames, headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"})


@operation("GET /v1/events", who=Who.AGENT)
async def events(call: Call, last_event_id: _LastEventId = None, *, request: WatchRequest) -> EventStream:
    """What `wait` gives, as server-sent events whose id is `next_after`. It resumes from `Last-Event-ID`."""
    request = request.model_copy(update={"after": last_event_id or request.after})
    batches = waiting.arrivals(call, request, quiet_seconds=KEEP_ALIVE_SECONDS)
    # The first look comes before the stream starts, so that a refusal is an ordinary problem with its status.
    return EventStream(_frames(call, await anext(batches), batches, passive=request.passive))


async def _frames(
    call: Call, batch: waiting.Arrivals | None, batches: AsyncGenerator[waiting.Arrivals], *, passive: bool
) -> AsyncIterator[bytes]:
    async with aclosing(batches):
        try:
            while batch is not None:
                frames = (
                    b"id: %d\nevent: message\ndata: %b\n\n" % (place, _data(m)) for place, m in batch.items()
                )
                yield b"".join(frames) or b": waiting\n\n"
                if not batch and not passive:
                    await call.read(keep_present())
                batch = await anext(batches, None)
        except PostroomError as error:
            yield b"event: error\ndata: %b\n\n" % bytes(problems.problem(error).body)


def _data(message: Message) -> bytes:
    """Some clients split lines at these characters too."""
    data = orjson.dumps(message)
    for char in "\x85\u2028\u2029":
        data = data.replace(char.encode(), b"\\u%04x" % ord(char))
    return data
