"""Refusing a request whose body is still on its way, so that its client gets to read why."""

import asyncio
from contextlib import suppress

from fastapi import Response
from starlette.types import Receive, Scope, Send

_LINGER_SECONDS = 10


class Lingering(Response):
    """Sends a response, and passes over the rest of the request before the connection is closed.

    A close with bytes unread resets the connection, and a client that is still writing sees only that. On a
    connection that is kept alive, uvicorn passes over them itself.
    """

    def __init__(self, response: Response) -> None:
        super().__init__(response.body, response.status_code, response.headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        connection = dict(scope["headers"]).get(b"connection", b"").lower()
        if b"close" in connection or scope["http_version"] == "1.0":
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while (await receive()).get("more_body"):
                        pass
        await send({"type": "http.response.body"})
