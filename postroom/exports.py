"""The export file: a header, the journal's entries in order, and a footer, as JSON Lines."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

from postroom.core.errors import InvalidRequest, SetupError
from postroom.core.journal import events
from postroom.core.journal.formats import FORMAT, check_format
from postroom.core.journal.scripts import Entry


def _line(record: dict[str, Any]) -> bytes:
    """One spelling for a record, in ASCII, so that its checksum survives any editor or transfer."""
    return json.dumps(record, sort_keys=True).encode() + b"\n"


def write(file: IO[bytes], entries: Iterable[Entry]) -> int:
    """Gives the number of events. One that fails its checksum raises Damaged."""
    digest, count = hashlib.sha256(header := _line({"postroom_export": FORMAT})), 0
    file.write(header)
    for entry in entries:
        events.parse_with_text(entry)
        digest.update(line := _line(entry))
        file.write(line)
        count += 1
    file.write(_line({"events": count, "sha256": digest.hexdigest()}))
    return count


class Reader:
    """Iterates over an export's entries, and raises at the first sign of damage. Then `sha256` names it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.sha256 = ""
        self.events = 0

    def __iter__(self) -> Iterator[Entry]:
        self._file.seek(0)
        records = self._records()
        _, header = next(records, (0, {}))
        if not isinstance(header.get("postroom_export"), int):
            raise InvalidRequest(
                "This is not a file from `postroom export`. Other mail comes in by `postroom import`."
            )
        check_format(header["postroom_export"], what="this export")
        digest, self.events = hashlib.sha256(_line(header)), 0
        for number, record in records:
            if "sha256" in record:
                if record != {"events": self.events, "sha256": digest.hexdigest()} or next(records, None):
                    raise _damaged(f"line {number} does not match what comes before and after it")
                self.sha256 = record["sha256"]
                return
            self._check(number, record)
            digest.update(_line(record))
            self.events += 1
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

    def _check(self, number: int, entry: Entry) -> None:
        try:
            event = events.parse_with_text(entry)
            in_place = event["seq"] == self.events + 1
        except (events.Damaged, LookupError, AttributeError, ValueError) as error:
            raise _damaged(f"line {number} does not match its checksum") from error
        if not in_place:
            raise _damaged(f"line {number} should be event {self.events + 1}")
        if unknown := event.keys() - events.ENVELOPE - events.PARTS:
            raise SetupError(
                f"Event {event['seq']} of this export has the part {min(unknown)[:60]!a}, which this Postroom does "
                "not know. Nothing was restored. Upgrade Postroom.",
                code="newer_format",
            )


def _damaged(why: str) -> InvalidRequest:
    return InvalidRequest(
        f"The export is damaged: {why}. Nothing was restored. Use another copy.", code="export_damaged"
    )
