"""Attachments over HTTP: a request's body as an upload, and a download as a response."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Header, Request
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Send

from postroom.core.attachments import downloads, for_models, uploads
from postroom.core.attachments.responses import Attachment
from postroom.core.attachments.uploads import Content, UploadRequest
from postroom.core.errors import InvalidRequest, PostroomError
from postroom.core.model.fields import MessageId
from postroom.core.operation import Who, operation
from producer.api import ranges
from producer.services import ServiceCall

log = logging.getLogger("postroom.attachments")

_SILENCE_SECONDS = 60
_NEVER_A_PAGE = {
    "Cache-Control": "private, no-store",
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "X-Content-Type-Options": "nosniff",
}


class Download(StreamingResponse):
    media_type = "application/octet-stream"

    def __init__(self, attachment: Attachment, span: range | None, chunks: AsyncIterator[bytes]) -> None:
        headers = _NEVER_A_PAGE | {
            "Accept-Ranges": "bytes",
            "Content-Disposition": _disposition(attachment["name"]),
            "Content-Length": str(len(span) if span else attachment["size"]),
            "ETag": _etag(attachment),
        }
        if span:
            headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{attachment['size']}"
        super().__init__(chunks, 206 if span else 200, headers)

    async def stream_response(self, send: Send) -> None:
        try:
            await super().stream_response(send)
        except PostroomError as error:
            # The status has gone out. The server now cuts the connection, short of the promised length.
            log.warning("download_cut %s", error.detail)


async def _content(request: Request) -> Content:
    declared = request.headers.get("content-length")
    return Content(
        int(declared) if declared else None, request.app.state.services.pace.paced(_parts(request.receive))
    )


@operation("POST /v1/attachments", who=Who.AGENT, status=201, raw_body=True)
async def upload_attachment(
    call: ServiceCall, content: Annotated[Content, Depends(_content)], request: UploadRequest
) -> Attachment:
    """Store the request's body as a file, for a send to name in `attachments`."""
    return await uploads.upload(call, request.name, content, call.services.arriving)


@operation("GET /v1/messages/{id}/attachments/{attachment}", who=Who.AGENT, tool=for_models.TOOL)
async def download_attachment(
    call: ServiceCall,
    id: MessageId,
    attachment: str,
    byte_range: Annotated[str | None, Header(alias="Range")] = None,
    if_range: Annotated[str | None, Header(alias="If-Range")] = None,
) -> Download:
    """The bytes of a message's attachment, or the `Range` of them, as a download."""
    found = await downloads.find(call, id, attachment)
    span = ranges.parse(byte_range, found["size"]) if if_range in (None, _etag(found)) else None
    chunks = await downloads.open_range(call, found, span or range(found["size"]))
    return Download(found, span, call.services.pace.paced(chunks))


async def _parts(receive: Receive) -> AsyncIterator[bytes]:
    while True:
        try:
            async with asyncio.timeout(_SILENCE_SECONDS):
                message = await receive()
        except TimeoutError:
            raise _cut_off(f"sent nothing for {_SILENCE_SECONDS} s", 408) from None
        if message["type"] != "http.request":
            raise _cut_off("ended early", 400)
        yield message.get("body", b"")
        if not message.get("more_body"):
            return


def _cut_off(how: str, status: int) -> InvalidRequest:
    return InvalidRequest(
        f"The upload {how}, and nothing of it was stored. Send it again.",
        code="upload_cut_off",
        status=status,
    )


def _etag(attachment: Attachment) -> str:
    return f'"{attachment["sha256"]}"'


def _disposition(name: str) -> str:
    """RFC 6266, with no character that could end the header, name a folder, or disguise the file's type."""
    shown = "".join(char if char.isprintable() and char not in "/\\" else "_" for char in name[-255:])
    shown = shown.lstrip(". ") or "attachment"
    plain = re.sub(r"[^A-Za-z0-9 ._()+-]", "_", shown)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(shown, safe='')}"
