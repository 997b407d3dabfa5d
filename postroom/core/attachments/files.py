"""Uploads in the database: a row for each, and its bytes in chunks. Every function here blocks."""

import hashlib
import zlib
from collections.abc import Callable, Collection

from sqlalchemy import bindparam, delete, func, insert, select, update

from postroom.core.attachments.responses import Attachment
from postroom.core.database import engines
from postroom.core.database.blocking import Database
from postroom.core.database.tables import upload_chunks as chunks
from postroom.core.database.tables import uploads
from postroom.core.errors import PostroomError

# A part of the stored format: a byte's offset gives the number of its chunk.
CHUNK_BYTES = 2**18

_INSERT_CHUNK = insert(chunks)
_READ_CHUNK = select(chunks.c.crc32, chunks.c.data).where(
    chunks.c.upload_id == bindparam("id"), chunks.c.number == bindparam("number")
)


class Lost(PostroomError):
    """Bring back the database from a copy: it lacks bytes that the journal says it has, or they are damaged."""

    code = "attachment_lost"


def store(
    database: Database, upload: Attachment, owner: str, read: Callable[[int], bytes], *, pending: bool
) -> None:
    """Write an upload whole or not at all, in place of any with its id. `read(n)` gives its next n bytes."""
    with database.writing() as connection:
        padding = engines.padding(connection)
        connection.execute(delete(uploads).where(uploads.c.id == upload["id"]))
        connection.execute(
            insert(uploads), {**upload, "owner": owner, "pending": pending, "padding": padding}
        )
        for number in range(_chunks_in(upload["size"])):
            data = read(CHUNK_BYTES)
            row = {"upload_id": upload["id"], "number": number, "crc32": zlib.crc32(data), "data": data}
            connection.execute(_INSERT_CHUNK, row | {"padding": padding})


def confirm(database: Database, id: str) -> bool:
    """Note that the journal has recorded an upload. False if the database no longer holds it."""
    with database.writing() as connection:
        return (
            connection.execute(update(uploads).where(uploads.c.id == id).values(pending=False)).rowcount == 1
        )


def find(database: Database, ids: Collection[str], owner: str | None = None) -> dict[str, Attachment]:
    """By id, those that the database holds; with `owner`, only that agent's."""
    query = select(uploads.c.id, uploads.c.name, uploads.c.size, uploads.c.sha256).where(
        uploads.c.id.in_(ids)
    )
    with database.reading() as connection:
        rows = connection.execute(query if owner is None else query.where(uploads.c.owner == owner))
        return {
            id: {"id": id, "name": name, "size": size, "sha256": sha256} for id, name, size, sha256 in rows
        }


def list_ids(database: Database, *, pending: bool, after: str = "", limit: int) -> list[str]:
    query = select(uploads.c.id).where(uploads.c.pending == pending, uploads.c.id > after)
    with database.reading() as connection:
        return list(connection.scalars(query.order_by(uploads.c.id).limit(limit)))


def check_present(database: Database, id: str, start: int, stop: int) -> None:
    """Raises Lost unless every chunk of this range of bytes is there."""
    first, last = start // CHUNK_BYTES, _chunks_in(stop) - 1
    query = select(func.count()).where(chunks.c.upload_id == id, chunks.c.number.between(first, last))
    with database.reading() as connection:
        if connection.scalar(query) != last - first + 1:
            raise _lost(id, "lacks")


def read_chunk(database: Database, id: str, number: int) -> bytes:
    """Raises Lost if it is missing or damaged."""
    with database.reading() as connection:
        row = connection.execute(_READ_CHUNK, {"id": id, "number": number}).first()
    if row is None:
        raise _lost(id, "lacks")
    if not isinstance(row.data, bytes) or zlib.crc32(row.data) != row.crc32:
        raise _lost(id, "has damaged")
    return row.data


def read_with_name(database: Database, id: str, number: int) -> tuple[str, bytes]:
    """An upload's name, and a chunk. An empty upload has an empty one."""
    if not (upload := find(database, [id]).get(id)):
        raise _lost(id, "lacks")
    return upload["name"], read_chunk(database, id, number) if upload["size"] else b""


def check_whole(database: Database, id: str, size: int, sha256: str) -> None:
    """Raises Lost unless the database holds an upload with this size and hash."""
    if not find(database, [id]):
        raise _lost(id, "lacks")
    digest = hashlib.sha256()
    for number in range(_chunks_in(size)):
        digest.update(read_chunk(database, id, number))
    if digest.hexdigest() != sha256:
        raise _lost(id, "has damaged")


def erase(database: Database, ids: Collection[str], *, only_pending: bool = False) -> None:
    """Delete uploads, and take their bytes and names out of SQLite's files."""
    # A transaction for each, so that another process's writes get their turn between.
    for id in find(database, ids):
        doomed = delete(uploads).where(uploads.c.id == id)
        with database.writing() as connection:
            connection.execute(doomed.where(uploads.c.pending) if only_pending else doomed)
    database.forget_deleted()


def _chunks_in(size: int) -> int:
    return -(-size // CHUNK_BYTES)


def _lost(id: str, fault: str) -> Lost:
    return Lost(
        f"The database in POSTROOM_DATABASE_URL {fault} bytes of the attachment {id}. The operator can put back "
        "a copy of the database, or purge the message; `postroom verify` lists all that is lost.",
        extra={"fault": "missing" if fault == "lacks" else "damaged"},
    )
