"""The points that a message should have, and how the stored ones differ. None of this needs the model."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from search import chunks, keywords
from search.documents import Document
from search.filters import BROADCAST, DIRECT, RETRACTED, Among, Where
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


@dataclass(slots=True)
class Repair:
    """What it takes to bring one message up to date. All is empty if it is whole, or newer in the store."""

    document: Document
    slots: list[Slot] = field(default_factory=list)
    extra_ids: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    @property
    def tombstones(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.text is None]

    @property
    def texts(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.text is not None]


def point_id(message_id: str, chunk: int) -> str:
    return str(uuid.uuid5(_NAMESPACE, f"{message_id}/{chunk}"))


def pages(items: Sequence[T], *, recipients: int = 1) -> Iterator[Sequence[T]]:
    """Each has at most PAGE items, and as points with that many recipients at most PAGE_RECIPIENTS names, or one."""
    size = max(1, min(PAGE, PAGE_RECIPIENTS // max(recipients, 1)))
    return (items[i : i + size] for i in range(0, len(items), size))


def repairs(store: Store, documents: Sequence[Document]) -> list[Repair]:
    """Compares the newest of each message's documents with the store."""
    newest = {document.id: document for document in sorted(documents, key=lambda each: each.version)}
    found = []
    for page in pages(list(newest.values())):
        claims = _claims(store, [document.seq for document in page])
        found += [_compare(store, document, claims[document.seq]) for document in page]
    return found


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


def _claims(store: Store, seqs: list[int]) -> dict[int, list[Record]]:
    """By seq, every point that a search would take for that message."""
    claims: dict[int, list[Record]] = defaultdict(list)
    cursor = None
    while True:
        records, cursor = store.scroll(Where(must=(Among("seq", seqs),)), cursor, 8 * PAGE)
        for record in records:
            if isinstance(seq := record.payload["seq"], int):
                claims[seq].append(record)
        if cursor is None:
            return claims


def _compare(store: Store, document: Document, claims: list[Record]) -> Repair:
    slots = _slots(document)
    repair = Repair(document)
    for page in pages(slots, recipients=len(document.recipients)):
        stored = {record.id: record for record in store.retrieve([slot.id for slot in page])}
        if any(_is_newer(record, document) for record in stored.values()):
            return Repair(document)
        for slot in page:
            if fault := _fault(slot, stored.get(slot.id)):
                repair.slots.append(slot)
                repair.faults.append(
                    f"point {slot.id} (chunk {slot.payload['chunk'] + 1} of {len(slots)}) {fault}"
                )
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


def _fault(slot: Slot, record: Record | None) -> str | None:
    if record is None:
        return "is missing"
    wrong = sorted(k for k in slot.payload | record.payload if slot.payload.get(k) != record.payload.get(k))
    # Release 0.1 wrote no offset. A search does without it, so it is not worth embedding everything again.
    if "offset" in wrong and "offset" not in record.payload:
        wrong.remove("offset")
    if "version" in wrong:
        return f"is outdated: it lacks version {slot.payload['version']}"
    if wrong:
        return f"has the wrong {', '.join(wrong)}"
    if slot.text is None:
        return "still has vectors" if record.dense or record.terms else None
    if not record.dense or (not record.terms and keywords.of_document(slot.text)):
        return "lacks a vector"
    return None
