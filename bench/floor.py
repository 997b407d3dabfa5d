"""Two servers that answer a send with nothing but one fsynced XADD of its body: `floor.py NAME REDIS_PORT PORT`.

`plain` is what an everyday app costs: FastAPI and redis-py, with a round trip for each request.
`tuned` is the least that the producer's HTTP server can do: bare ASGI, and round trips that requests share.
"""

import asyncio
import collections
import gc
import sys

import hiredis
import redis.asyncio
import uvicorn
import uvloop
from fastapi import FastAPI, Request, Response

STREAM = "floor"


async def plain(redis_port):
    app = FastAPI()
    client = redis.asyncio.Redis(host="127.0.0.1", port=redis_port, protocol=2, socket_timeout=None)

    @app.post("/v1/messages")
    async def send(request: Request):
        entry = await client.xadd(STREAM, {"message": await request.body()})
        return Response(b'{"id":"%b"}' % entry, 201, media_type="application/json")

    return uvicorn.Config(app, http="httptools", ws="none", access_log=False)


class _Pipeline(asyncio.Protocol):
    """The commands of one turn of the event loop go to Redis in one write, and so share an fsync."""

    def __init__(self):
        self._loop, self._reader = asyncio.get_running_loop(), hiredis.Reader()
        self._unsent, self._unanswered = [], collections.deque()

    def run(self, *command):
        if not self._unsent:
            self._loop.call_soon(self._flush)
        self._unsent.append(hiredis.pack_command(command))
        self._unanswered.append(reply := self._loop.create_future())
        return reply

    def _flush(self):
        self._transport.write(b"".join(self._unsent))
        self._unsent.clear()

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, data):
        self._reader.feed(data)
        while (reply := self._reader.gets()) is not False:
            self._unanswered.popleft().set_result(reply)


async def tuned(redis_port):
    _, pipeline = await asyncio.get_running_loop().create_connection(_Pipeline, "127.0.0.1", redis_port)

    async def app(scope, receive, send):
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message.get("body", b""), message.get("more_body")
        answer = b'{"id":"%b"}' % await pipeline.run("XADD", STREAM, "*", "message", body)
        headers = [(b"content-length", b"%d" % len(answer)), (b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 201, "headers": headers})
        await send({"type": "http.response.body", "body": answer})

    gc.freeze()
    gc.set_threshold(10_000)
    return uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        access_log=False,
        lifespan="off",
        proxy_headers=False,
        server_header=False,
    )


async def _serve(name, redis_port, port):
    config = await {"plain": plain, "tuned": tuned}[name](int(redis_port))
    config.port = int(port)
    await uvicorn.Server(config).serve()


if __name__ == "__main__":
    uvloop.run(_serve(*sys.argv[1:]))
