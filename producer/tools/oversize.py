"""A tool call over the limit on a request. The SDK's own 413 would reach the model as an error that says nothing."""

import re

import orjson
from starlette.requests import Request
from starlette.responses import Response

from postroom.core.config.settings import Settings, variable

# Clients write the envelope's fields before or after `params`, so they are within this much of either end.
_END_BYTES = 1024
# A client reads no answer until it has sent everything, so the rest is read and dropped, up to this much.
_MOST_DROPPED_BYTES = 256 * 2**20
_ID = re.compile(rb'"id"\s*:\s*(-?(?:0|[1-9]\d{0,17})|"[ !#-\[\]-~]{0,200}")\s*[,}]')
_TOOL_CALL = re.compile(rb'"method"\s*:\s*"tools\\?/call"')
_INVALID_REQUEST = -32600


async def body_or_refusal(request: Request, settings: Settings) -> bytes | Response:
    """Never holds much more than the limit in memory."""
    body, tail, size = bytearray(), b"", 0
    async for chunk in request.stream():
        if size <= settings.max_request_bytes:
            body += chunk
        size, tail = size + len(chunk), (tail + chunk[-_END_BYTES:])[-_END_BYTES:]
        if size > settings.max_request_bytes + _MOST_DROPPED_BYTES:
            break
    if size <= settings.max_request_bytes:
        return bytes(body)
    return _refusal(_envelope(bytes(body[:_END_BYTES]), tail), settings)


def _envelope(head: bytes, tail: bytes) -> bytes:
    """The request's outermost fields: those before its first inner object, and those after its last."""
    before = head.partition(b"{")[2].partition(b"{")[0]
    after = tail.rpartition(b"}")[0].rpartition(b"}")[2]
    return before + after + b"}"


def _refusal(envelope: bytes, settings: Settings) -> Response:
    text = (
        f"limit_exceeded: The request is over the limit of {settings.max_request_bytes} bytes "
        f"({variable('max_request_bytes')}), and nothing was stored. The limit on a `body` or `note` is "
        f"{settings.max_body_bytes} bytes ({variable('max_body_bytes')}). Send less."
    )
    if (found := _ID.search(envelope)) and _TOOL_CALL.search(envelope):
        result = {"resultType": "complete", "isError": True, "content": [{"type": "text", "text": text}]}
        return _answer({"id": orjson.loads(found[1]), "result": result}, 200)
    return _answer({"id": None, "error": {"code": _INVALID_REQUEST, "message": text}}, 413)


def _answer(fields: dict[str, object], status: int) -> Response:
    return Response(orjson.dumps({"jsonrpc": "2.0", **fields}), status, media_type="application/json")
