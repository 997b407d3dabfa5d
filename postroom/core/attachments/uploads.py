"""Taking an upload, and finding the caller's own for a send."""

import uuid
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from postroom.core.attachments import files, scripts
from postroom.core.attachments.responses import Attachment
from postroom.core.attachments.spool import Spool
from postroom.core.cold import position
from postroom.core.config.settings import Settings, variable
from postroom.core.errors import InvalidRequest, NotFound, PostroomError, TryLater, Unconfirmed
from postroom.core.model import limits
from postroom.core.model.fields import Request, Text
from postroom.core.operation import Call


class UploadRequest(Request):
    name: Annotated[Text, Field(min_length=1, description="The file's name, as its readers will see it.")]


@dataclass(frozen=True)
class Content:
    """An upload's bytes as they arrive. `parts` raises if they are cut off."""

    declared_bytes: int | None
    parts: AsyncIterator[bytes]


async def upload(call: Call, name: str, content: Content, arriving: Counter[str]) -> Attachment:
    """When this returns, the upload is on disk in the database and in the journal. After an error, neither keeps it.

    `arriving` counts, by agent, the bytes that this process holds of unfinished uploads.
    """
    settings, owner = call.settings, await call.agent_name()
    database = call.require_database()
    limits.check(settings, "max_attachment_name_chars", "The length of `name`", len(name))
    # An upload to an older copy of the database would be lost when the right one is put back.
    await database.read(position.check, await _check_room(call, content.declared_bytes or 0))
    spool = Spool(settings.require("database_url"))
    try:
        async for part in content.parts:
            _check_size(settings, spool.size + len(part))
            _check_arriving(settings, arriving[owner] + len(part))
            arriving[owner] += len(part)
            await spool.add(part)
        await _check_room(call, spool.size)
        stored: Attachment = {
            "id": f"ATTACHMENT:{uuid.uuid4()}",
            "name": name,
            "size": spool.size,
            "sha256": await spool.finish(),
        }
        await database.write(files.store, stored, owner, spool.read, pending=True)
    finally:
        arriving[owner] -= spool.size
        await spool.close()
    await _record(call, stored)
    return stored


async def describe(call: Call, ids: Sequence[str]) -> list[Attachment]:
    """The caller's uploads with these ids, in order. Another agent's gets the same refusal as an unknown one."""
    owner = await call.agent_name()
    found = await call.require_database().read(files.find, ids, owner)
    if unknown := [id for id in ids if id not in found]:
        raise NotFound(
            f"You have no upload {unknown[0][:80]}. Upload the file first, or over the MCP proxy give its path in "
            "`files`. An upload that no message names is soon dropped."
        )
    return [found[id] for id in ids]


async def _record(call: Call, stored: Attachment) -> None:
    """The bytes come first, so that the journal never names what the database lacks. Until they are confirmed, they
    are left to the sweep in `erasing.py`, whatever becomes of this process."""
    settings, database = call.settings, call.require_database()
    asked = scripts.record_upload(
        id=stored["id"],
        size=stored["size"],
        sha256=stored["sha256"],
        quota=_quota(settings),
        keep_ms=round(settings.unsent_upload_seconds * 1000),
        sends_per_minute=settings.sends_per_minute,
    )
    try:
        await call.change(asked)
    except Unconfirmed as error:
        raise Unconfirmed(
            "The journal did not confirm the upload. Upload the file again: one that no message names is dropped."
        ) from error
    except PostroomError:
        with suppress(PostroomError):
            await database.write(files.erase, [stored["id"]])
        raise
    if not await database.write(files.confirm, stored["id"]):
        raise TryLater("The upload took so long to record that it was dropped. Upload the file again.")


async def _check_room(call: Call, size: int) -> int:
    """Spares the work of an upload that will be refused. The journal decides when it records one.

    Gives the version of its last move of old mail.
    """
    _check_size(call.settings, size)
    return (await call.read(scripts.check_upload(size=size, quota=_quota(call.settings)))).result


def _quota(settings: Settings) -> scripts.Quota:
    return {"bytes": settings.max_agent_attachment_bytes, "count": settings.max_agent_uploads}


def _check_size(settings: Settings, size: int) -> None:
    advice = "Compress the file, or split it."
    limits.check(settings, "max_attachment_bytes", "The size of the upload in bytes", size, advice)


def _check_arriving(settings: Settings, size: int) -> None:
    """The journal counts an upload only once it is whole, and the parts of many could fill the disk before that."""
    if size > (allowed := int(settings.max_agent_attachment_bytes)):
        raise InvalidRequest(
            f"Your uploads in progress take {size} bytes, over the limit of {allowed} "
            f"({variable('max_agent_attachment_bytes')}). Send less, or fewer at once.",
            code="quota_exceeded",
            status=413,
            extra={"limit": "max_agent_attachment_bytes", "allowed": allowed},
        )
