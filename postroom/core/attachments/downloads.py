"""Reading an attachment, for whoever may read a message that shows it."""

from collections.abc import AsyncIterator

from postroom.core.attachments import files, scripts
from postroom.core.attachments.files import CHUNK_BYTES
from postroom.core.attachments.responses import Attachment
from postroom.core.database.asynchronous import AsyncDatabase
from postroom.core.errors import InvalidRequest, NotFound
from postroom.core.operation import Call


async def find(call: Call, message_id: str, attachment_id: str) -> Attachment:
    """Raises NotFound unless the caller may read the message, and it shows this attachment."""
    for attachment in (await call.read(scripts.list_attachments(id=message_id))).result:
        if attachment["id"] == attachment_id:
            return attachment
    raise NotFound("This message has no such attachment. Its `attachments` give their ids.")


async def choose(call: Call, message_id: str, wanted: str | None) -> Attachment:
    """As `find`, by id or by name. With neither, the message's only attachment."""
    shown = {one["id"]: one for one in (await call.read(scripts.list_attachments(id=message_id))).result}
    matches = (
        [shown[wanted]]
        if wanted in shown
        else [one for one in shown.values() if wanted in (None, one["name"])]
    )
    if len(matches) == 1:
        return matches[0]
    if not shown:
        raise NotFound("This message has no attachments.")
    listed = ", ".join(f"{one['id']} ({one['name'][:80]!r})" for one in matches or shown.values())
    if matches:
        raise InvalidRequest(f"Give one of these ids as `attachment`: {listed}.")
    raise NotFound(f"This message has no such attachment. It has: {listed}.")


async def open_range(call: Call, attachment: Attachment, span: range) -> AsyncIterator[bytes]:
    """The bytes in `span`, in chunks. A database that is down or lacks some of them raises here, before the first."""
    database, id = call.require_database(), attachment["id"]
    if not span:
        return _chunks(database, id, span, b"")
    await database.read(files.check_present, id, span.start, span.stop)
    return _chunks(database, id, span, await database.read(files.read_chunk, id, span.start // CHUNK_BYTES))


async def read(call: Call, attachment: Attachment, start: int, stop: int) -> bytes:
    chunks = await open_range(call, attachment, range(start, min(stop, attachment["size"])))
    return b"".join([chunk async for chunk in chunks])


async def _chunks(database: AsyncDatabase, id: str, span: range, chunk: bytes) -> AsyncIterator[bytes]:
    """Each chunk is a query of its own, so that a slow reader keeps no connection, and holds up no checkpoint."""
    for base in range(span.start - span.start % CHUNK_BYTES, span.stop, CHUNK_BYTES):
        if base > span.start:
            chunk = await database.read(files.read_chunk, id, base // CHUNK_BYTES)
        yield chunk[max(span.start - base, 0) : span.stop - base]
