"""What is checked of every request before its fields are read: its token, its size, and that it is JSON."""

import json
from typing import Any

from starlette.requests import Request

from postroom.core.config.settings import Settings
from postroom.core.errors import InvalidRequest, NotAllowed
from postroom.core.model import limits
from producer.services import ServiceCall, Services


def call_of(request: Request, services: Services) -> ServiceCall:
    """Raises only if the request has no token. Whether the token is good is for the journal to say."""
    headers = dict(request.scope["headers"])
    scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise NotAllowed(
            "Send your token as `Authorization: Bearer TOKEN`.", code="missing_token", status=401
        )
    session = headers.get(b"postroom-session", b"").decode("latin-1").strip() or None
    return services.call(services.journal.caller(token.strip(), session))


async def admit(
    request: Request, call: ServiceCall, *, query: bool, body: bool, raw: bool = False
) -> dict[str, Any]:
    """The request's JSON body. `query` and `body` say whether its route takes one. A `raw` one is left unread."""
    content = b"" if raw else await bounded_body(request, call.settings)
    try:
        _check_query(request, expected=query)
        given = _json_object(content)
        if given and not body:
            raise InvalidRequest("This route takes no body. /docs shows what it takes.")
    except InvalidRequest:
        await check_token(call)
        raise
    return given


async def check_token(call: ServiceCall) -> None:
    """For a request whose fields are wrong. If its token is wrong too, that is the first thing to fix."""
    if not call.caller.operator:
        await call.agent_name()


async def bounded_body(request: Request, settings: Settings) -> bytes:
    """Reads ASGI's own messages, since Starlette's `headers` and `stream` would add 4% to a send."""
    what, body = "The size of the request in bytes", bytearray()
    declared = int(dict(request.scope["headers"]).get(b"content-length", 0))
    limits.check(settings, "max_request_bytes", what, declared)
    while (message := await request.receive())["type"] == "http.request":
        body += message.get("body", b"")
        limits.check(settings, "max_request_bytes", what, len(body))
        if not message.get("more_body"):
            return bytes(body)
    raise InvalidRequest("The request ended early. Send it again.", status=400)


def _check_query(request: Request, *, expected: bool) -> None:
    """FastAPI would pass over a query that the route does not take, and all but one value of a repeated name."""
    if not request.scope["query_string"]:
        return
    if not expected:
        raise InvalidRequest("This route takes no query parameters. /docs shows what it takes.")
    given = request.query_params
    if repeated := [name for name in given if len(given.getlist(name)) > 1]:
        raise InvalidRequest(f"{repeated[0][:60]!a} is given more than once. Ask once for each value.")


def _json_object(content: bytes) -> dict[str, Any]:
    """A body as JSON, whatever its Content-Type says, because `curl -d` labels JSON as a form.

    That lets no other site's page forge a request, since a browser never adds a bearer token unasked.
    """
    try:
        parsed = json.loads(content.strip() or b"{}")
    except json.JSONDecodeError as error:
        raise InvalidRequest(
            f"The request is not valid JSON: {error.msg} at character {error.pos}."
        ) from None
    except (ValueError, RecursionError):
        raise InvalidRequest(
            "The request's body could not be read. Send it as JSON, in UTF-8.", status=400
        ) from None
    if parsed is not None and not isinstance(parsed, dict):
        raise InvalidRequest("Send a JSON object as the request's body. /docs shows its fields.")
    return parsed or {}
