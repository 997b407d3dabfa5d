"""The search index: a view of the journal that holds vectors and who may read them, and no text."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self

from postroom.core.config.settings import Settings
from postroom.core.errors import Conflict, Rejected, TryLater
from postroom.core.pipeline.checkpoints import Checkpoint
from search import keywords, matching, points, ranking
from search.documents import Answer, Document, Point, Query
from search.edge import EdgeStore
from search.embedder import Embedder, open_embedder
from search.filters import Among, Between, Where, not_newer_than, unembedded
from search.points import pages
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
        # Why the model's last vector did not fit the store.
        self._misfit: str | None = None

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
        """Makes the collection and its payload indexes if need be. A journal's seq never moves back."""
        current = self.checkpoint()
        if current == checkpoint:
            return
        if current is None or current.format != checkpoint.format:
            self._store.create()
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

    def write(self, documents: Sequence[Document]) -> dict[int, int]:
        """Brings the messages up to date on disk, with no model. Gives by seq how many chunks then wait for `embed`."""
        repairs = points.repairs(self._store, documents)
        if any(repair.faults for repair in repairs) and not self._store.exists():
            self._store.create()
        for ids in pages(each for repair in repairs for each in repair.extra_ids):
            self._store.delete(ids)
        self._upsert(slot.record(dense) for repair in repairs for slot, dense in repair.slots)
        return {repair.document.seq: repair.unembedded for repair in repairs if repair.unembedded}

    @property
    def piece(self) -> int:
        return self._embedder.piece

    def embed(self, documents: Sequence[Document], most: int) -> dict[int, int]:
        """Embeds the first `most` of their chunks that wait for it. Gives by seq how many wait still."""
        slots = points.unembedded(self._store, documents)
        if now := slots[:most]:
            vectors = self._embedder.embed_mail([slot.text or "" for slot in now])
            if not self._takes(vectors[0]):
                self._store.add_dense(len(vectors[0]))
            self._upsert(slot.record(vector) for slot, vector in zip(now, vectors, strict=True))
        return dict(Counter(slot.payload["seq"] for slot in slots[most:]))

    def faults(self, documents: Sequence[Document], *, in_line: Collection[int] = ()) -> dict[int, str]:
        """By seq, what is wrong. A message may be newer in the index, and one `in_line` may lack vectors."""
        found = {
            repair.document.seq: repair.faults + ([] if repair.document.seq in in_line else repair.waiting)
            for repair in points.repairs(self._store, documents)
        }
        return {seq: _summary(faults) for seq, faults in found.items() if faults}

    def scan(self, cursor: str | None, limit: int) -> tuple[list[Point], str | None]:
        """A page of every point but the checkpoint, tombstones included. The walk ends when the cursor is None."""
        records, following = self._store.scroll(Where(), cursor, limit)
        if following is not None and [record.id for record in records] == [CHECKPOINT_ID]:
            return self.scan(following, limit)
        return [_claim(record) for record in records if record.id != CHECKPOINT_ID], following

    def scan_unembedded(self, cursor: str | None, limit: int) -> tuple[Counter[int], str | None]:
        """A page of the points that wait for a vector, counted by seq."""
        records, following = self._store.scroll(unembedded(), cursor, limit)
        return Counter(seq for record in records if (seq := _claim(record).seq)), following

    def remove(self, point_ids: Sequence[str]) -> None:
        for ids in pages([each for each in point_ids if each != CHECKPOINT_ID]):
            self._store.delete(ids)
        self._store.flush()

    def drop(self) -> None:
        """Deletes every point and the checkpoint. The next `set_checkpoint` or `write` starts afresh."""
        self._store.drop()
        self._misfit = None

    def search(self, query: Query) -> Answer:
        """Best first, one hit for a message. No score depends on mail outside the query's scope."""
        if not query.text.strip():
            return Answer([], [], keywords_only=False)
        try:
            vector = self._embedder.embed_query(query.text)
            usable, keywords_only = vector if self._takes(vector) else None, False
        except TryLater:
            usable, keywords_only = None, True
        hits, words = ranking.search(self._store, query, usable), keywords.words_of(query.text)
        present = matching.words_in(self._store, [hit.seq for hit in hits], words)
        return Answer([replace(hit, words=present[hit.seq]) for hit in hits], list(words), keywords_only)

    def warm(self) -> None:
        self._embedder.warm()

    def check_embedding(self) -> None:
        """Raises TryLater during the model's outage, and Conflict if waiting will not help."""
        self.warm()
        if self._misfit:
            raise Conflict(self._misfit)

    def close(self) -> None:
        self._embedder.close()
        self._store.close()

    def _takes(self, vector: list[float]) -> bool:
        """False until the first vector is stored."""
        dimension = self._store.dimension()
        self._misfit = None
        if dimension not in (None, len(vector)):
            self._misfit = (
                f"The model gives vectors of {len(vector)} numbers, but the index has those of {dimension}. "
                "If the model behind its name has changed, run `postroom rebuild index`."
            )
            raise TryLater(self._misfit)
        return dimension is not None

    def _upsert(self, records: Iterable[Record]) -> None:
        for page in pages(records, points.recipients_of):
            self._store.upsert(page, not_newer_than({(r.payload["seq"], r.payload["version"]) for r in page}))
        self._store.flush()


def _summary(faults: list[str]) -> str:
    more = len(faults) - _FAULTS_NAMED
    return "; ".join(faults[:_FAULTS_NAMED]) + (f"; and {more} more" if more > 0 else "")


def _claim(record: Record) -> Point:
    message_id, seq = record.payload.get("message_id"), record.payload.get("seq")
    return Point(
        record.id, message_id if isinstance(message_id, str) else None, seq if isinstance(seq, int) else None
    )
