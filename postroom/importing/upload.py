"""Handing a history to the API, in requests that it will take."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from postroom.clients.blocking import Operator
from postroom.core.errors import InvalidRequest, PostroomError
from postroom.core.mailbox.imports import MAX_RECORDS
from postroom.core.model.names import BROADCAST
from postroom.importing.history import Entry, History, Remark
from postroom.importing.progress import Progress

_REQUEST_BYTES = 2**19


@dataclass(slots=True)
class ImportReceipt:
    imported: int = 0
    duplicates: int = 0
    # The records that an error kept from being tried, or from being confirmed.
    remaining: int = 0
    refused: list[Remark] = field(default_factory=list)
    missing_parents: list[Remark] = field(default_factory=list)
    registered: list[str] = field(default_factory=list)
    fields_left_out: dict[str, int] = field(default_factory=dict)


class Upload:
    def __init__(self, operator: Operator, history: History, source: str | None) -> None:
        self.receipt = ImportReceipt(
            duplicates=history.repeats,
            remaining=len(history.entries),
            refused=list(history.refused),
            fields_left_out=dict(sorted(history.left_out.items())),
        )
        self._operator, self._history, self._source = operator, history, source
        self._waiting = deque(history.in_order())
        self._audience: Sequence[str] = ()
        self._request_bytes = _REQUEST_BYTES

    def run(self, progress: Progress) -> None:
        """Send it all. After an error, the receipt says how far it got."""
        if any(BROADCAST in entry.record.to for entry in self._waiting):
            self._audience = self._participants()
        with progress("Importing messages", len(self._waiting)) as advance:
            while self._waiting:
                try:
                    answer = self._send(self._waiting)
                except PostroomError as error:
                    self._note(error.extra)
                    raise
                self._note(answer)
                advance(len(answer["results"]))

    def _participants(self) -> Sequence[str]:
        """A broadcast goes to them all, however late each first appears. A record that is refused brings in nobody."""
        found, unchecked = {BROADCAST}, deque(self._waiting)
        while unchecked:
            some = (unchecked.popleft() for _ in range(min(len(unchecked), MAX_RECORDS)))
            checking = deque(entry for entry in some if not found >= _names(entry))
            while checking:
                for result in self._send(checking, dry_run=True)["results"]:
                    entry = checking.popleft()
                    if result["status"] != "refused":
                        found |= _names(entry)
        return sorted(found - {BROADCAST})

    def _send(self, entries: Iterable[Entry], *, dry_run: bool = False) -> dict[str, Any]:
        """Sends as many of the first as fit in one request."""
        while True:
            records = self._next_request(entries)
            try:
                return self._operator.import_records(records, dry_run=dry_run)
            except InvalidRequest as error:
                if error.status != 413:
                    raise
                if len(records) == 1:
                    return {"results": [{"status": "refused", "detail": error.detail}]}
                allowed = error.extra.get("allowed", _REQUEST_BYTES)
                self._request_bytes = min(self._request_bytes, allowed) // 2

    def _next_request(self, entries: Iterable[Entry]) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = []
        size = 0
        for entry in entries:
            fields = entry.record.model_dump(mode="json", by_alias=True, exclude_defaults=True)
            fields["source"] = self._source
            if BROADCAST in entry.record.to:
                fields["audience"] = self._audience
            size += len(orjson.dumps(fields))
            if records and (size > self._request_bytes or len(records) == MAX_RECORDS):
                break
            records.append(fields)
        return records

    def _note(self, answer: dict[str, Any]) -> None:
        receipt = self.receipt
        receipt.registered += answer.get("registered", ())
        for result in answer.get("results", ()):
            entry = self._waiting.popleft()
            receipt.remaining -= 1
            receipt.imported += result["status"] == "imported"
            receipt.duplicates += result["status"] == "duplicate"
            if result["status"] == "imported" and BROADCAST in entry.record.to:
                self._audience = ()  # They are registered now.
            if result["status"] == "refused":
                receipt.refused.append(Remark(entry.place, result["detail"]))
            if result.get("missing_parent"):
                receipt.missing_parents.append(
                    Remark(entry.place, self._orphaned(entry.record.in_reply_to or ""))
                )

    def _orphaned(self, parent: str) -> str:
        why = "could not come in before it" if parent in self._history.entries else "is in no import"
        return f"Its parent {parent[:100]!a} {why}, so it came in as no reply."


def _names(entry: Entry) -> set[str]:
    return {entry.record.sender, *entry.record.to}
