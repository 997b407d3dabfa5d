"""The export file: a header, the journal's entries in order with their uploads, and a footer, as JSON Lines."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from postroom.core.errors import InvalidRequest, SetupError
from postroom.core.journal import events
from postroom.core.journal.formats import FORMAT, check_format
from postroom.core.journal.scripts import Entry
from postroom.exported_uploads import Record, Sequencer, is_piece


def _line(record: dict[str, Any]) -> bytes:
    """One spelling for a record, in ASCII, so that its checksum survives any editor or transfer."""
    return json.dumps(record, sort_keys=True).encode() + b"\n"


class Totals(NamedTuple):
    events: int
    uploads: int
    lost_uploads: int


def write(file: IO[bytes], records: Iterable[Record]) -> Totals:
    """An event or an upload that fails its checksum raises Damaged."""
    digest, count = hashlib.sha256(header := _line({"postroom_export": FORMAT})), 0
    uploads = Sequencer()
    file.write(header)
    for record in records:
        if is_piece(record):
            uploads.piece(record)
        else:
            uploads.event(events.parse_with_text(record))
            count += 1
        digest.update(line := _line(record))
        file.write(line)
    uploads.event(None)
    file.write(_line({"events": count, "sha256": digest.hexdigest()}))
    return Totals(count, uploads.whole, uploads.lost)


class Reader:
    """Iterates over an export's entries, and raises at the first sign of damage. Then `sha256` names it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.sha256 = ""
        self.events = self.uploads = 0

    def __iter__(self) -> Iterator[Entry]:
        return (record for record in self.with_pieces() if not is_piece(record))

    def with_pieces(self) -> Iterator[Record]:
        self._file.seek(0)
        records = self._records()
        _, header = next(records, (0, {}))
        if not isinstance(header.get("postroom_export"), int):
            raise InvalidRequest(
                "This is not a file from `postroom export`. Other mail comes in by `postroom import`."
            )
        check_format(header["postroom_export"], what="this export")
        digest, self.events = hashlib.sha256(_line(header)), 0
        uploads = Sequencer()
        for number, record in records:
            if "sha256" in record:
                if record != {"events": self.events, "sha256": digest.hexdigest()} or next(records, None):
                    raise _damaged(f"line {number} does not match what comes before and after it")
                with _checking(number):
                    uploads.event(None)
                self.sha256, self.uploads = record["sha256"], uploads.whole
                return
            with _checking(number):
                if is_piece(record):
                    uploads.piece(record)
                else:
                    uploads.event(self._checked(number, record))
                    self.events += 1
            digest.update(_line(record))
            yield record
        raise _damaged(f"it is cut short after event {self.events}")

    def _records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(self._file, 1):
            if line.strip():
                try:
                    record = json.loads(line)
                except ValueError:
                    record = None
                if not isinstance(record, dict):
                    raise _damaged(f"line {number} is cut short, or is not a JSON object")
                yield number, record

    def _checked(self, number: int, entry: Entry) -> events.Event:
        event = events.parse_with_text(entry)
        if event["seq"] != self.events + 1:
            raise _damaged(f"line {number} should be event {self.events + 1}")
        if unknown := event.keys() - events.ENVELOPE - events.PARTS:
            raise SetupError(
                f"Event {event['seq']} of this export has the part {min(unknown)[:60]!a}, which this Postroom does "
                "not know. Nothing was restored. Upgrade Postroom.",
                code="newer_format",
            )
        return event


@contextmanager
def _checking(number: int) -> Iterator[None]:
    try:
        yield
    except (events.Damaged, LookupError, AttributeError, TypeError, ValueError) as error:
        raise _damaged(f"line {number} does not match its checksum") from error


def _damaged(why: str) -> InvalidRequest:
    return InvalidRequest(
        f"The export is damaged: {why}. Nothing was restored. Use another copy.", code="export_damaged"
    )
