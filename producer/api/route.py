"""What every /v1 route does before and after its work: the token, the size limit, and the JSON answer."""

from collections.abc import Callable, Coroutine
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from postroom.core import limits, roster
from postroom.core.errors import InvalidRequest, NotAllowed
from postroom.core.office import Office
from postroom.core.tokens import Caller
from postroom.core.wire import Problem
from producer.api.binding import Binding
from producer.services import Services


class Call(Request):
    """A request that carries a token."""

    services: Services
    office: Office
    caller: Caller


def bearer(office: Office, request: Request) -> Caller:
    headers = dict(request.scope["headers"])
    scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise NotAllowed(
            "Send your token as `Authorization: Bearer TOKEN`.", code="missing_token", status=401
        )
    return office.caller(
        token.strip(), headers.get(b"postroom-session", b"").decode("latin-1").strip() or None
    )


async def bounded_body(office: Office, request: Request) -> bytes:
    what, chunks, size = "The size of the request in bytes", [], 0
    limits.check(office.settings, "max_request_bytes", what, int(request.headers.get("content-length", 0)))
    try:
        async for chunk in request.stream():
            size += len(chunk)
            limits.check(office.settings, "max_request_bytes", what, size)
            chunks.append(chunk)
    except ClientDisconnect:
        raise InvalidRequest("The request ended early. Send it again.", status=400) from None
    return b"".join(chunks)


class TokenRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        binding, endpoint = Binding(self.endpoint, self.param_convertors), self.endpoint

        async def handle(request: Request) -> Response:
            call = Call(request.scope, request.receive)
            call.services = request.app.state.services
            call.office = call.services.office
            call.caller = bearer(call.office, call)
            content = await bounded_body(call.office, call)
            try:
                arguments = binding.bind(call, content)
            except InvalidRequest:
                # A wrong token is the first thing to mend.
                if not call.caller.operator:
                    await roster.whoami(call.office, call.caller)
                raise
            response: Response = await endpoint(call, **arguments)
            return response

        return handle


def router(tag: str) -> APIRouter:
    problem = {"model": Problem, "description": "An RFC 9457 problem, as application/problem+json."}
    return APIRouter(
        generate_unique_id_function=lambda route: route.name,
        prefix="/v1",
        tags=[tag],
        route_class=TokenRoute,
        responses={"4XX": problem, "5XX": problem},
    )


def answer(content: object, status: int = 200) -> Response:
    """Sent as it is: a route's `response_model` documents the shape, and does not check it again."""
    return Response(orjson.dumps(content), status, media_type="application/json")
