"""Uploads in an export. The event that recorded one is followed by its pieces, or by a line that says it is gone."""

import base64
import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any, NamedTuple, Protocol

from postroom.core.attachments.responses import Attachment
from postroom.core.journal import events
from postroom.core.journal.events import Damaged

# A line of the file: an entry of the journal, or a piece.
Record = dict[str, Any]


class Source(Protocol):
    def journal_entries(self, after: int = 0) -> Iterator[Record]: ...

    def upload_piece(self, upload_id: str, number: int) -> Record: ...


class Recorded(NamedTuple):
    id: str
    owner: str
    size: int
    sha256: str


class Sequencer:
    """Follows an export's lines, and raises Damaged unless each upload's pieces are in their place and whole."""

    def __init__(self) -> None:
        self.whole = self.lost = 0
        self._open: Recorded | None = None

    def event(self, event: events.Event | None) -> None:
        """None is the end of the file."""
        if self._open:
            raise Damaged(f"The upload {self._open.id} is cut short.")
        self._open = recorded_by(event) if event else None
        self._size, self._digest = 0, hashlib.sha256()

    def piece(self, piece: Mapping[str, Any]) -> None:
        upload = self._open
        if not upload or piece["upload"] != upload.id:
            raise Damaged("A piece of an upload is out of its place.")
        if "gone" in piece:
            self._open, self.lost = None, self.lost + (piece["gone"] == "lost")
            return
        self._digest.update(data := base64.b64decode(piece["data"], validate=True))
        self._size += len(data)
        if self._size >= upload.size:
            if self._digest.hexdigest() != upload.sha256 or not isinstance(piece["name"], str):
                raise Damaged(f"The upload {upload.id} does not match its checksum. Run `postroom verify`.")
            self._open, self.whole = None, self.whole + 1


def is_piece(record: Record) -> bool:
    return "upload" in record


def recorded_by(event: events.Event) -> Recorded | None:
    part = event.get("upload", ())
    return Recorded(part["id"], event["by"], part["size"], part["sha256"]) if "id" in part else None


def gather(source: Source, *, skip_lost: bool = False) -> Iterator[Record]:
    """The whole record of a running Postroom, as it stood at one moment."""
    after, behind = 0, True
    while behind:
        behind = False
        for entry in source.journal_entries(after):
            yield entry
            after = entry["seq"]
            for piece in _pieces(source, upload) if (upload := _recorded_in(entry)) else ():
                if piece.get("gone") == "lost" and not skip_lost:
                    raise Damaged(
                        f"The database has lost bytes of the upload {piece['upload']} (event {after}). Put back a "
                        "copy of the database, or export all the rest with --skip-lost.",
                        code="attachment_lost",
                    )
                # The event that dropped it must be in the export too, and may have come since the last page was read.
                behind |= piece.get("gone") == "dropped"
                yield piece


def unpack(records: Iterable[Record]) -> Iterator[tuple[Attachment, str, IO[bytes]]]:
    """Each whole upload of a checked export, its owner, and a file of its bytes that lasts until the next."""
    upload = None
    with tempfile.TemporaryFile() as file:
        for record in records:
            if not is_piece(record):
                if upload := _recorded_in(record):
                    file.seek(0)
                    file.truncate()
            elif upload and "data" in record:
                file.write(base64.b64decode(record["data"]))
                if file.tell() == upload.size:
                    file.seek(0)
                    id, owner, size, sha256 = upload
                    yield {"id": id, "name": record["name"], "size": size, "sha256": sha256}, owner, file


def _recorded_in(entry: Record) -> Recorded | None:
    # Few events have this part, and looking for its name costs far less than parsing.
    return recorded_by(events.parse(entry)) if '"upload"' in entry.get("event", "") else None


def _pieces(source: Source, upload: Recorded) -> Iterator[Record]:
    number = size = 0
    while True:
        yield (piece := source.upload_piece(upload.id, number))
        data = piece.get("data", "")
        number, size = number + 1, size + len(data) // 4 * 3 - data[-2:].count("=")
        if not data or size >= upload.size:
            return
