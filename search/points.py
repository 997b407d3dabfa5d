"""The points that a message should have, and how the stored ones differ. None of this needs the model."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from search import chunks, filters, keywords
from search.documents import Document
from search.filters import BROADCAST, DIRECT, RETRACTED, UNEMBEDDED, Among, Where
from search.store import Record, Store

T = TypeVar("T")

# Keeps a request far below a server's limit, and Edge's hold on the GIL short.
PAGE = 128
# Every point of a message lists its recipients, so a broadcast's pages are shorter.
PAGE_RECIPIENTS = 20_000
_NAMESPACE = uuid.UUID("6f0c1d5e-8a47-4b39-9c52-7e3d2a1b4f60")


@dataclass(frozen=True, slots=True)
class Slot:
    """A point as it should be. A tombstone has no text."""

    id: str
    payload: dict[str, Any]
    text: str | None

    def record(self, dense: list[float]) -> Record:
        """With no dense vector, a point that has text is marked as waiting for one."""
        if self.text is None:
            return Record(self.id, self.payload)
        payload = self.payload if dense else self.payload | UNEMBEDDED
        return Record(self.id, payload, dense, keywords.of_document(self.text))


@dataclass(slots=True)
class Repair:
    """What it takes to bring one message up to date. All is empty if it is whole, or newer in the store."""

    document: Document
    # The points to write, each with the stored dense vector if that is still right for it.
    slots: list[tuple[Slot, list[float]]] = field(default_factory=list)
    extra_ids: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    # The points that are right but for their dense vectors, each named as a fault would be.
    waiting: list[str] = field(default_factory=list)

    @property
    def unembedded(self) -> int:
        """How many of its chunks lack a dense vector once `slots` are written."""
        return len(self.waiting) + sum(slot.text is not None and not dense for slot, dense in self.slots)


def point_id(message_id: str, chunk: int) -> str:
    return str(uuid.uuid5(_NAMESPACE, f"{message_id}/{chunk}"))


def pages(items: Iterable[T], recipients: Callable[[T], int] = lambda _: 0) -> Iterator[list[T]]:
    """Each has at most PAGE items, which have at most PAGE_RECIPIENTS recipients between them, or is one item."""
    page: list[T] = []
    names = 0
    for item in items:
        if page and (len(page) == PAGE or names + recipients(item) > PAGE_RECIPIENTS):
            yield page
            page, names = [], 0
        page.append(item)
        names += recipients(item)
    if page:
        yield page


def recipients_of(point: Slot | Record) -> int:
    return len(point.payload.get("recipients", ()))


def repairs(store: Store, documents: Sequence[Document]) -> list[Repair]:
    """Compares the newest of each message's documents with the store."""
    newest = {document.id: document for document in sorted(documents, key=lambda each: each.version)}
    found = []
    for page in pages(newest.values()):
        claims = _by_seq(store, Where(must=(Among("seq", [document.seq for document in page]),)))
        found += [_compare(store, document, claims[document.seq]) for document in page]
    return found


def unembedded(store: Store, documents: Sequence[Document]) -> list[Slot]:
    """The chunks of these messages that wait for a dense vector, in the order of the messages."""
    waiting = _by_seq(store, filters.unembedded(Among("seq", [document.seq for document in documents])))
    ids = {record.id for records in waiting.values() for record in records}
    slots = (slot for document in documents for slot in _slots(document))
    return [slot for slot in slots if slot.id in ids and slot.text is not None]


def _slots(document: Document) -> list[Slot]:
    common = {"message_id": document.id, "seq": document.seq, "version": document.version}
    slots = [] if document.retracted else _live_slots(document, common)
    if document.retracted or document.shortened:
        # The guard can only stop a write where a point stands, so every id that a late one may use gets one.
        slots += [
            Slot(point_id(document.id, chunk), common | {"chunk": chunk, "scope": RETRACTED}, None)
            for chunk in range(len(slots), chunks.most_chunks(document.size))
        ]
    return slots


def _live_slots(document: Document, common: dict[str, Any]) -> list[Slot]:
    common = common | {
        "sender": document.sender,
        "recipients": sorted(document.recipients),
        "scope": BROADCAST if document.broadcast else DIRECT,
        "thread": document.thread,
        "kind": document.kind,
        "sent_at_ms": document.sent_at_ms,
    }
    slots, offset = [], 0
    for chunk, (start, end) in enumerate(chunks.spans(document.body)):
        text = document.body[start:end]
        payload = common | {"chunk": chunk, "start": start, "end": end, "offset": offset}
        embedded = text if chunk else "\n".join((document.subject, text, *document.file_names))
        slots.append(Slot(point_id(document.id, chunk), payload, embedded))
        offset += len(text.encode())
    return slots


def _by_seq(store: Store, where: Where) -> dict[int, list[Record]]:
    """Every point that passes, under the seq of the message that a search would take it for."""
    claims: dict[int, list[Record]] = defaultdict(list)
    cursor = None
    while True:
        records, cursor = store.scroll(where, cursor, 8 * PAGE)
        for record in records:
            if isinstance(seq := record.payload["seq"], int):
                claims[seq].append(record)
        if cursor is None:
            return claims


def _compare(store: Store, document: Document, claims: list[Record]) -> Repair:
    slots = _slots(document)
    repair = Repair(document)
    for page in pages(slots, recipients_of):
        stored = (
            {record.id: record for record in store.retrieve([slot.id for slot in page])} if claims else {}
        )
        if any(_is_newer(record, document) for record in stored.values()):
            return Repair(document)
        for slot in page:
            point, record = (
                f"point {slot.id} (chunk {slot.payload['chunk'] + 1} of {len(slots)})",
                stored.get(slot.id),
            )
            if fault := _fault(slot, record):
                repair.slots.append((slot, _kept_vector(slot, record, document)))
                repair.faults.append(f"{point} {fault}")
            elif slot.text is not None and not stored[slot.id].dense:
                repair.waiting.append(f"{point} lacks a vector")
    ids = {slot.id for slot in slots}
    for record in claims:
        if record.id not in ids and not _is_spare_tombstone(record, document):
            repair.extra_ids.append(record.id)
            repair.faults.append(f"point {record.id} is extra")
    return repair


def _is_newer(record: Record, document: Document) -> bool:
    version = record.payload.get("version")
    return isinstance(version, int) and version > document.version


def _is_spare_tombstone(record: Record, document: Document) -> bool:
    """One left by a retraction that gave a greater size, or by one that is being written just now."""
    in_place = record.id == point_id(document.id, record.payload.get("chunk", 0))
    current = document.retracted or _is_newer(record, document)
    return in_place and current and record.payload.get("scope") == RETRACTED


def _wrong_fields(slot: Slot, record: Record) -> set[str]:
    waits = slot.text is not None and not record.dense and UNEMBEDDED.items() <= record.payload.items()
    wanted = slot.payload | UNEMBEDDED if waits else slot.payload
    return {key for key in wanted | record.payload if wanted.get(key) != record.payload.get(key)}


def _kept_vector(slot: Slot, record: Record | None, document: Document) -> list[float]:
    """A chunk's text changes only when a forward is shortened, so new readers or fields need no embedding."""
    if record is None or document.shortened or _wrong_fields(slot, record) & {"message_id", "start", "end"}:
        return []
    return record.dense


def _fault(slot: Slot, record: Record | None) -> str | None:
    if record is None:
        return "is missing"
    wrong = _wrong_fields(slot, record)
    if "version" in wrong:
        return f"is outdated: it lacks version {slot.payload['version']}"
    if wrong:
        return f"has the wrong {', '.join(sorted(wrong))}"
    if slot.text is None:
        return "still has vectors" if record.dense or record.terms else None
    if not record.terms and keywords.of_document(slot.text):
        return "lacks its keywords"
    return None if record.dense or "lacks" in record.payload else "lacks a vector"
