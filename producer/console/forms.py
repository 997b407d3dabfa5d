"""Reading what a browser sends: a form, its files, and times in the browser's own zone."""

from datetime import UTC, datetime, tzinfo
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from starlette.datastructures import MultiDict, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from postroom.core.config.settings import Settings
from postroom.core.errors import InvalidRequest
from postroom.core.model import limits

# console.js sets it.
_ZONE_COOKIE = "postroom-zone"


async def read(
    request: Request, settings: Settings, *, with_files: bool
) -> tuple[MultiDict, list[UploadFile]]:
    """A form's fields and its files, which the caller must close. Only `with_files` do those get room of their own."""
    multipart = request.headers.get("content-type", "").startswith("multipart/")
    for_files = (
        settings.max_attachments * int(settings.max_attachment_bytes) if with_files and multipart else 0
    )
    size = 0

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        limits.check(settings, "max_request_bytes", "The size of the form in bytes", size - for_files)
        return message

    try:
        sent = await Request(request.scope, receive).form(max_part_size=int(settings.max_request_bytes))
    except HTTPException as error:
        raise InvalidRequest(f"The form could not be read. {error.detail}", status=400) from None
    except ClientDisconnect:
        raise InvalidRequest("The form ended early. Send it again.", status=400) from None
    items = sent.multi_items()
    # A browser sends every line break as CRLF, and a file field that was left alone as a file with no name.
    fields = [(name, value.replace("\r\n", "\n")) for name, value in items if isinstance(value, str)]
    return MultiDict(fields), [one for _, one in items if isinstance(one, UploadFile) and one.filename]


def moment(request: Request, label: str, typed: str) -> datetime:
    """A date or a time from the field with this label. Unless it names a zone, it is in the browser's."""
    try:
        given = datetime.fromisoformat(typed.strip())
    except ValueError:
        raise InvalidRequest(f"{label}: give a date such as 2030-01-31, or 2030-01-31T09:00.") from None
    return given if given.tzinfo else given.replace(tzinfo=_zone(request))


def _zone(request: Request) -> tzinfo:
    if not (name := unquote(request.cookies.get(_ZONE_COOKIE, ""))):
        return UTC
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InvalidRequest(f"This server does not know your browser's time zone, {name[:60]!a}.") from None
