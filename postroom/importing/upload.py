"""Handing a history to the API, in requests that it will take."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from postroom.clients.blocking import Operator
from postroom.core.errors import InvalidRequest, PostroomError
from postroom.core.mailbox.imports import MAX_RECORDS
from postroom.core.model.names import BROADCAST
from postroom.importing.history import Entry, History, Remark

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
        self._agents = _agents(self._waiting)
        self._request_bytes = _REQUEST_BYTES

    def run(self, advance: Callable[[int], None]) -> None:
        """Send it all, telling `advance` of each count of records. After an error, the receipt says how far it got."""
        while self._waiting:
            before = len(self._waiting)
            self._send(self._next_request())
            advance(before - len(self._waiting))

    def _next_request(self) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = []
        size = 0
        for entry in self._waiting:
            fields = entry.record.model_dump(mode="json", by_alias=True, exclude_defaults=True)
            fields["source"] = self._source
            if BROADCAST in entry.record.to:
                fields["audience"] = self._agents
            size += len(orjson.dumps(fields))
            if records and (size > self._request_bytes or len(records) == MAX_RECORDS):
                break
            records.append(fields)
        return records

    def _send(self, records: list[dict[str, Any]]) -> None:
        try:
            self._note(self._operator.import_records(records))
        except PostroomError as error:
            if not (isinstance(error, InvalidRequest) and error.status == 413):
                self._note(error.extra)
                raise
            if len(records) == 1:
                self._note({"results": [{"status": "refused", "detail": error.detail}]})
            else:
                self._request_bytes = (
                    min(self._request_bytes, error.extra.get("allowed", _REQUEST_BYTES)) // 2
                )

    def _note(self, answer: dict[str, Any]) -> None:
        receipt = self.receipt
        receipt.registered += answer.get("registered", ())
        for result in answer.get("results", ()):
            entry = self._waiting.popleft()
            receipt.remaining -= 1
            receipt.imported += result["status"] == "imported"
            receipt.duplicates += result["status"] == "duplicate"
            if result["status"] == "refused":
                receipt.refused.append(Remark(entry.place, result["detail"]))
            if result.get("missing_parent"):
                receipt.missing_parents.append(
                    Remark(entry.place, self._orphaned(entry.record.in_reply_to or ""))
                )

    def _orphaned(self, parent: str) -> str:
        why = "could not come in before it" if parent in self._history.entries else "is in no import"
        return f"Its parent {parent[:100]!a} {why}, so it came in as no reply."


def _agents(entries: Iterable[Entry]) -> Sequence[str]:
    """Everyone who takes part. A broadcast goes to them all, however late each first appears."""
    return sorted(
        {name for entry in entries for name in (entry.record.sender, *entry.record.to)} - {BROADCAST}
    )
