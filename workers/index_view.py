"""The index stage: from the journal's current state to Qdrant."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Final

from postroom.core.journal import events
from postroom.core.journal.blocking import Journal
from postroom.core.journal.events import Event
from postroom.core.mailbox import forwards, stored
from postroom.core.mailbox.scripts import find_seqs
from postroom.core.mailbox.stored import StoredMessage
from search.documents import Document
from search.index import Index
from workers import ownership
from workers.views import Discrepancy, projecting, unsettled


class IndexView:
    name: Final = "index"
    repair_batch = 8

    def __init__(self, journal: Journal, index: Index) -> None:
        self.journal = journal
        self.index = index

    def claim(self, through_seq: int = 0) -> None:
        ownership.claim(self.journal, self.name, self.index, through_seq=through_seq)

    def drop(self) -> None:
        self.index.drop()

    def handle(self, batch: Sequence[Event]) -> None:
        """Bound: one of `stored.pages` is held at a time, and `search.points` bounds each request."""
        # Imported mail stays owed until a backfill, so that live mail never queues behind it.
        live = (event for event in batch if event["type"] != "imported")
        if seqs := {seq for event in live for seq in events.texts_changed(event)}:
            self.claim(through := batch[-1]["seq"])
            self._write(seqs, through)

    def repair(self, seqs: Collection[int]) -> None:
        self._write(seqs, max(seqs))

    def settled(self, messages: Sequence[StoredMessage]) -> list[StoredMessage]:
        waiting = unsettled(self.journal, "index", {m.text_version for m in messages if not m.imported})
        return [message for message in messages if message.text_version not in waiting]

    def faults(self, messages: Sequence[StoredMessage]) -> list[Discrepancy]:
        found = self.index.faults([document(message) for message in messages])
        return [Discrepancy("missing", found[m.seq], m.id, m.seq) for m in messages if m.seq in found]

    def extras(self, cursor: str | None) -> tuple[list[Discrepancy], str | None]:
        points, following = self.index.scan(cursor, 1000)
        seqs = self.journal.run(find_seqs(ids=[point.message_id or "" for point in points]))
        return [
            Discrepancy(
                "extra",
                f"the point {point.id}",
                point.message_id,
                repair=partial(self.index.remove, [point.id]),
            )
            for point, seq in zip(points, seqs, strict=True)
            if not seq or seq != point.seq
        ], following

    def _write(self, seqs: Collection[int], through_seq: int) -> None:
        for messages in stored.pages(self.journal, seqs, full=True):
            with projecting(self.journal, self.name, messages, through_seq=through_seq):
                self.index.write([document(message) for message in messages])


def document(message: StoredMessage) -> Document:
    return Document(
        id=message.id,
        seq=message.seq,
        version=message.text_version,
        sender=message.sender,
        recipients=tuple(message.readers),
        broadcast=message.broadcast,
        thread=message.thread,
        sent_at_ms=message.sent_at_ms,
        subject=message.subject,
        body=forwards.whole_body(message),
        retracted=message.retracted,
        size=message.size + message.forwards_size,
        file_names=tuple(each["name"] for each in forwards.all_attachments(message)),
        shortened=any(one.retracted for one in message.forwarded),
    )
