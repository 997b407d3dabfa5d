"""The search index: a view of the journal that holds vectors and who may read them, and no text."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Self

from postroom.core.config.settings import Settings
from postroom.core.errors import Rejected, TryLater
from postroom.core.pipeline.checkpoints import Checkpoint
from search import keywords, points, ranking
from search.documents import Document, Point, Query, Ranked
from search.edge import EdgeStore
from search.embedder import Embedder, open_embedder
from search.filters import Among, Between, Where, not_newer_than
from search.points import Repair, pages
from search.store import Record, Store

__all__ = ["Index", "Point"]

# The checkpoint is a point among the others, so that whatever wipes or rolls back the data does the same to it.
CHECKPOINT_ID = "00000000-0000-4000-8000-000000000000"
_FAULTS_NAMED = 5


class Index:
    """Thread-safe. An outage of the store or the model raises TryLater."""

    def __init__(self, store: Store, embedder: Embedder) -> None:
        self._store = store
        self._embedder = embedder

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Changes no data and loads no model. Raises SetupError if another process holds the Edge folder."""
        embedder = open_embedder(settings)
        name = embedder.key
        if settings.qdrant_url is None:
            return cls(EdgeStore(Path(settings.require("index_dir")), name), embedder)
        # qdrant-client is slow to import and large, and Edge has no use for it.
        from search.server import ServerStore, connect

        # A collection's name may not have a colon. This escape keeps different prefixes apart.
        prefix = re.sub(r"[^a-zA-Z0-9-]", lambda mark: f"_{ord(mark[0]):x}_", settings.key_prefix)
        client = connect(settings.qdrant_url, settings.qdrant_api_key)
        return cls(ServerStore(client, prefix + name), embedder)

    def checkpoint(self) -> Checkpoint | None:
        for record in self._store.retrieve([CHECKPOINT_ID]):
            if found := record.payload.get("stamp"):
                return Checkpoint(found["journal_id"], found["format"], found["seq"], found["sum"])
        return None

    def set_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Makes the collection if need be, which loads the model. A journal's seq never moves back."""
        current = self.checkpoint()
        if current == checkpoint:
            return
        if current is None:
            self._create()
        ahead = Where(
            must=(
                Among("stamp.journal_id", [checkpoint.journal_id]),
                Between("stamp.seq", least=checkpoint.seq + 1),
            )
        )
        try:
            self._store.upsert(
                [Record(CHECKPOINT_ID, {"stamp": asdict(checkpoint)})], Where(must_not=(ahead,))
            )
        except Rejected as error:
            # No message is at fault, so none may use up its attempts.
            raise TryLater(f"The index takes no checkpoint. {error.detail}") from error

    def write(self, documents: Sequence[Document]) -> int:
        """Brings the messages up to date, on disk, and returns how many of them needed the model."""
        repairs = [repair for repair in points.repairs(self._store, documents) if repair.faults]
        if repairs and not self._store.exists():
            self._create()
        for repair in repairs:
            for ids in pages(repair.extra_ids):
                self._store.delete(ids)
        # Retractions go first, since they need no model and should not wait for it.
        for repair in repairs:
            self._bury(repair)
        live = [repair for repair in repairs if repair.texts]
        if live:
            self._embed(live)
        self._store.flush()
        return len(live)

    def faults(self, documents: Sequence[Document]) -> dict[int, str]:
        """By seq, what `write` would repair. A message that is newer in the index has no fault."""
        repairs = points.repairs(self._store, documents)
        return {repair.document.seq: _summary(repair.faults) for repair in repairs if repair.faults}

    def scan(self, cursor: str | None, limit: int) -> tuple[list[Point], str | None]:
        """A page of every point but the checkpoint, tombstones included. The walk ends when the cursor is None."""
        records, following = self._store.scroll(Where(), cursor, limit)
        if following is not None and [record.id for record in records] == [CHECKPOINT_ID]:
            return self.scan(following, limit)
        return [_claim(record) for record in records if record.id != CHECKPOINT_ID], following

    def remove(self, point_ids: Sequence[str]) -> None:
        for ids in pages([each for each in point_ids if each != CHECKPOINT_ID]):
            self._store.delete(ids)
        self._store.flush()

    def drop(self) -> None:
        """Deletes every point and the checkpoint. The next `set_checkpoint` or `write` starts afresh."""
        self._store.drop()

    def search(self, query: Query) -> list[Ranked]:
        """Best first, one hit for a message. No score depends on mail outside the query's scope."""
        if not query.text.strip():
            return []
        return ranking.search(self._store, query, self._embedder.embed_query(query.text))

    def warm(self) -> None:
        self._embedder.warm()

    def close(self) -> None:
        self._embedder.close()
        self._store.close()

    def _create(self) -> None:
        self._store.create(len(self._embedder.embed_mail(["dimension"])[0]))

    def _bury(self, repair: Repair) -> None:
        for slots in pages(repair.tombstones):
            tombstones = [Record(slot.id, slot.payload) for slot in slots]
            self._store.upsert(tombstones, not_newer_than(repair.document.version))

    def _embed(self, repairs: list[Repair]) -> None:
        for repair in repairs:
            for slots in pages(repair.texts, recipients=len(repair.document.recipients)):
                vectors = self._embedder.embed_mail([slot.text or "" for slot in slots])
                records = [
                    Record(slot.id, slot.payload, vector, keywords.of_document(slot.text or ""))
                    for slot, vector in zip(slots, vectors, strict=True)
                ]
                self._store.upsert(records, not_newer_than(repair.document.version))


def _summary(faults: list[str]) -> str:
    more = len(faults) - _FAULTS_NAMED
    return "; ".join(faults[:_FAULTS_NAMED]) + (f"; and {more} more" if more > 0 else "")


def _claim(record: Record) -> Point:
    message_id, seq = record.payload.get("message_id"), record.payload.get("seq")
    return Point(
        record.id, message_id if isinstance(message_id, str) else None, seq if isinstance(seq, int) else None
    )
