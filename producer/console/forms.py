"""Reading what a browser sends: a form, its files, and times in the browser's own zone."""

from datetime import UTC, datetime, tzinfo
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from starlette.datastructures import MultiDict, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from postroom.core.config.settings import Settings
from postroom.core.errors import InvalidRequest
from postroom.core.model import limits

# console.js sets it.
_ZONE_COOKIE = "postroom-zone"


class _Parser(MultiPartParser):
    """Files wait on disk. The other fields wait in memory, so they do not share the room that files get."""

    spool_max_size = 64 * 1024

    def __init__(self, request: Request, settings: Settings) -> None:
        super().__init__(
            request.headers,
            request.stream(),
            max_files=100 + settings.max_attachments,
            max_part_size=int(settings.max_request_bytes),
        )
        self._settings = settings

    def on_part_end(self) -> None:
        super().on_part_end()
        size = sum(len(value) for _, value in self.items if isinstance(value, str))
        limits.check(self._settings, "max_request_bytes", "The size of the form's text", size)


async def read(
    request: Request, settings: Settings, *, with_files: bool
) -> tuple[MultiDict, list[UploadFile]]:
    """A form's fields and its files, which the caller must close. Only `with_files` do those get room of their own."""
    multipart = request.headers.get("content-type", "").startswith("multipart/")
    for_files = (
        settings.max_attachments * int(settings.max_attachment_bytes) if with_files and multipart else 0
    )
    size, most = 0, int(settings.max_request_bytes)

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        limits.check(settings, "max_request_bytes", "The size of the form in bytes", size - for_files)
        return message

    bounded = Request(request.scope, receive)
    try:
        sent = await (_Parser(bounded, settings).parse() if multipart else bounded.form(max_part_size=most))
    except (HTTPException, MultiPartException):
        raise InvalidRequest("The form is malformed, or has too many fields or files.", status=400) from None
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
