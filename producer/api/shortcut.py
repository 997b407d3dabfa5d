"""A send's way round FastAPI's middleware, router and binding. `bench/acks.py` measures what it saves."""

from fastapi import FastAPI, Request, Response
from starlette.types import Receive, Scope, Send

from postroom.core.errors import InvalidRequest, PostroomError
from postroom.core.mailbox import sending
from postroom.core.mailbox.requests import Draft
from postroom.core.model import fields
from producer.api import admission, problems
from producer.api.route import answer
from producer.services import Services

_SEND = ("http", sending.send.method, sending.send.path)


class Shortcut:
    """Answers a send as its route would, and leaves every other request to `app`."""

    def __init__(self, app: FastAPI, services: Services) -> None:
        self.app, self._services = app, services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (scope["type"], scope.get("method"), scope.get("path")) != _SEND:
            return await self.app(scope, receive, send)
        try:
            response = await self._send_message(Request(scope, receive))
        except PostroomError as error:
            response = problems.problem(error)
        except Exception:
            await problems.unexpected()(scope, receive, send)
            raise  # uvicorn logs the cause.
        return await response(scope, receive, send)

    async def _send_message(self, request: Request) -> Response:
        call = admission.call_of(request, self._services)
        given = await admission.admit(request, call, query=False, body=True)
        try:
            draft = fields.parse(Draft, given)
        except InvalidRequest:
            await admission.check_token(call)
            raise
        return answer(await sending.send(call, draft), sending.send.status)
