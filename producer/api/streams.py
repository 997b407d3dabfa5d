import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable
from contextlib import aclosing
from typing import Annotated, TypeVar

import orjson
from fastapi import Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from postroom.core import wire
from postroom.core.errors import InvalidRequest, PostroomError
from postroom.core.fields import Seq
from postroom.core.requests import Waiting, Watching
from producer import waiting
from producer.api import problems
from producer.api.edge import Call, answer, router

T = TypeVar("T")

routes = router("waiting")
KEEP_ALIVE_SECONDS = 15
STREAM_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


@routes.get("/wait", response_model=wire.Waited)
async def wait(call: Call, asked: Annotated[Waiting, Query()]) -> Response:
    """New mail, oldest first: at once if there is any, and none at the timeout. This marks nothing."""
    return answer(
        await _while_connected(call, waiting.wait(call.office, call.services.doorbell, call.caller, asked))
    )


@routes.get(
    "/events", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}}
)
async def events(
    call: Call, asked: Annotated[Watching, Query()], last_event_id: Annotated[Seq | None, Header()] = None
) -> Response:
    """What `wait` gives, as server-sent events whose id is `next_after`. It resumes from `Last-Event-ID`."""
    asked = asked.model_copy(update={"after": last_event_id or asked.after})
    batches = waiting.arrivals(
        call.office, call.services.doorbell, call.caller, asked, quiet_seconds=KEEP_ALIVE_SECONDS
    )
    first = await anext(batches)
    return StreamingResponse(
        _frames(call, first, batches), media_type="text/event-stream", headers=STREAM_HEADERS
    )


async def _frames(
    call: Call, batch: waiting.Batch | None, batches: AsyncGenerator[waiting.Batch]
) -> AsyncIterator[bytes]:
    async with aclosing(batches):
        try:
            while batch is not None:
                frames = (
                    b"id: %d\nevent: message\ndata: %b\n\n" % (place, _data(m)) for place, m in batch.items()
                )
                yield b"".join(frames) or b": waiting\n\n"
                if not batch:
                    await call.office.read("present", call.caller)
                batch = await anext(batches, None)
        except PostroomError as error:
            yield b"event: error\ndata: %b\n\n" % bytes(problems.problem(error).body)


def _data(message: wire.Message) -> bytes:
    """Some clients split lines at these characters too."""
    data = orjson.dumps(message)
    for char in "\x85\u2028\u2029":
        data = data.replace(char.encode(), b"\\u%04x" % ord(char))
    return data


async def _while_connected(request: Request, work: Awaitable[T]) -> T:
    """A wait whose client has gone must stop, or the mail that it found would count as seen."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise InvalidRequest("The client closed the connection.", status=400)
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
