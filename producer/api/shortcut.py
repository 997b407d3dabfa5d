"""A send's way round FastAPI's middleware, router and binding. `bench/acks.py` measures what it saves."""

import orjson
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from postroom.core.errors import InvalidRequest, PostroomError
from postroom.core.mailbox import sending
from postroom.core.mailbox.requests import Draft
from postroom.core.mailbox.responses import Sent
from postroom.core.model import fields
from producer.api import admission, problems
from producer.services import Services

_SEND = ("http", sending.send.method, sending.send.path)


class Shortcut:
    """Answers a send as its route would, and leaves every other request to `app`."""

    def __init__(self, app: ASGIApp, services: Services) -> None:
        self.app, self._services = app, services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (scope["type"], scope.get("method"), scope.get("path")) != _SEND:
            return await self.app(scope, receive, send)
        try:
            body = orjson.dumps(await self._send_message(Request(scope, receive)))
        except PostroomError as error:
            return await problems.problem(error)(scope, receive, send)
        except Exception:
            await problems.unexpected()(scope, receive, send)
            raise  # uvicorn logs the cause.
        headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": sending.send.status, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    async def _send_message(self, request: Request) -> Sent:
        call = admission.call_of(request, self._services)
        given = await admission.admit(request, call, query=False, body=True)
        try:
            draft = fields.parse(Draft, given)
        except InvalidRequest:
            await admission.check_token(call)
            raise
        return await sending.send(call, draft)
