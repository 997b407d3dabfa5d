"""The index stage: from the journal's current state to Qdrant."""

import time
import uuid
from collections.abc import Collection, Sequence
from functools import partial
from typing import Final

from postroom.core.journal import events
from postroom.core.journal.blocking import Journal
from postroom.core.journal.events import Event
from postroom.core.mailbox import forwards, stored
from postroom.core.mailbox.scripts import find_seqs
from postroom.core.mailbox.stored import StoredMessage
from postroom.core.pipeline import scripts
from postroom.core.pipeline.queues import LANES
from search import chunks
from search.documents import Document
from search.index import Index
from search.points import pages
from workers import ownership
from workers.views import Discrepancy, projecting, unsettled

# The chunks of one sender whose keywords a batch writes itself. The rest take their turns with the other senders'.
_SHARE = 16
_SCAN_SECONDS = 1.5


class IndexView:
    name: Final = "index"
    repair_batch = 100

    def __init__(self, journal: Journal, index: Index) -> None:
        self.journal = journal
        self.index = index
        self._scan: str | None = None
        self._has_scanned = False
        self._worker = uuid.uuid4().hex

    def claim(self, through_seq: int = 0) -> None:
        ownership.claim(self.journal, self.name, self.index, through_seq=through_seq)

    def probe(self) -> None:
        """Claims the index. In a process's first calls it also looks for mail that waits for vectors in no line.

        An older copy of the index has such mail with an up-to-date checkpoint, and so may an earlier model's. Later
        calls look again after mail has found the lines full.
        """
        self.claim()
        want = partial(scripts.want_strays, worker=self._worker)
        if not self._has_scanned:
            self._has_scanned = self._line_up_strays()
            return
        deadline = time.monotonic() + _SCAN_SECONDS
        while time.monotonic() < deadline and self.journal.run(want(at="middle" if self._scan else "start")):
            if self._line_up_strays():
                self.journal.run(want(at="end"))
                return

    def _line_up_strays(self) -> bool:
        """Looks at a page of the index, and gives whether that was the last."""
        found, cursor = self.index.scan_unembedded(self._scan, 1000)
        for some in pages(found.items()):
            self.journal.run(scripts.line_up_strays(unembedded=some))
        self._scan = cursor
        return cursor is None

    def drop(self) -> None:
        self.index.drop()

    def handle(self, batch: Sequence[Event]) -> None:
        """Bound: one of `stored.pages` is held at a time, and `search.points` bounds each request."""
        # Imported mail stays owed until a backfill, so that live mail never queues behind it.
        live = (event for event in batch if event["type"] != "imported")
        if seqs := {seq for event in live for seq in events.texts_changed(event)}:
            self.claim(through := batch[-1]["seq"])
            # A retraction changes each of its forwards, so a batch may name far more messages than events.
            for some in pages(sorted(seqs)):
                defer = scripts.defer_words(seqs=some, share=_SHARE, chunk_bytes=chunks.MAX_BYTES)
                self._write(self.journal.run(defer), through, "vectors")

    def write_words(self, seqs: Collection[int]) -> None:
        self.claim(through := max(seqs))
        self._write(seqs, through, "vectors")

    def embed(self, seqs: Sequence[int], most: int) -> dict[int, int]:
        """Embeds up to `most` chunks of these messages, as they stand now. Gives by seq the chunks that are left."""
        self.claim()
        messages = {message.seq: message for message in stored.load(self.journal, seqs, full=True)}
        return self.index.embed([document(messages[seq]) for seq in seqs if seq in messages], most)

    def repair(self, seqs: Collection[int]) -> None:
        self._write(seqs, max(seqs), "backfill")

    def settled(self, messages: Sequence[StoredMessage]) -> list[StoredMessage]:
        waiting = unsettled(self.journal, "index", {m.text_version for m in messages if not m.imported})
        deferred = self._in_lines("words", messages)
        return [m for m in messages if m.text_version not in waiting and m.seq not in deferred]

    def faults(self, messages: Sequence[StoredMessage]) -> list[Discrepancy]:
        # The lines are read first, since a message leaves its line only after it has its vectors.
        in_line = self._in_lines("vectors", messages)
        found = self.index.faults([document(message) for message in messages], in_line=in_line)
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

    def _in_lines(self, lanes: str, messages: Sequence[StoredMessage]) -> set[int]:
        return set(
            self.journal.run(scripts.find_in_lines(lines=LANES[lanes], seqs=[m.seq for m in messages]))
        )

    def _write(self, seqs: Collection[int], through_seq: int, line: str) -> None:
        """Writes all but the vectors, for which the messages join `line`."""
        for messages in stored.pages(self.journal, seqs, full=True):
            with projecting(
                self.journal, self.name, messages, through_seq=through_seq, line=line
            ) as unembedded:
                unembedded |= self.index.write([document(message) for message in messages])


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
        kind=message.kind,
    )
