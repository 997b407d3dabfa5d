"""What the index needs of Qdrant, which Edge and a server each provide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from search.filters import Where
from search.keywords import Terms

DENSE, SPARSE = "dense", "bm25"
KEYWORD_FIELDS = ("sender", "recipients", "scope", "thread", "kind", "lacks")
INTEGER_FIELDS = ("seq", "version", "sent_at_ms")
MATCH_FIELDS = ["seq", "start", "end", "offset", "lacks"]
SCROLL_FIELDS = ["message_id", "seq", "version", "chunk", "scope"]


@dataclass(frozen=True, slots=True)
class Record:
    """A point. Its id is a UUID, or the digits of a foreign point's number."""

    id: str
    payload: dict[str, Any]
    dense: list[float] = field(default_factory=list)
    terms: Terms = field(default_factory=dict)


class Store(Protocol):
    """One collection, thread-safe. While it is absent, reads are empty.

    An outage raises TryLater, and a point that it will never take raises Rejected. Any other error is a bug.
    """

    def exists(self) -> bool: ...

    def create(self) -> None:
        """Make the collection, for keywords alone, and its payload indexes, or whichever of them are missing."""

    def dimension(self) -> int | None:
        """That of its dense vectors, once it takes any."""

    def add_dense(self, dimension: int) -> None: ...

    def upsert(self, records: Sequence[Record], guard: Where) -> None:
        """Insert each record, or replace the point of its id if that point passes `guard`."""

    def delete(self, ids: Sequence[str]) -> None: ...

    def flush(self) -> None:
        """Put every change so far on disk."""

    def retrieve(self, ids: Sequence[str]) -> list[Record]: ...

    def scroll(self, where: Where, cursor: str | None, limit: int) -> tuple[list[Record], str | None]:
        """A page of points with only their SCROLL_FIELDS, and the next page's cursor."""

    def nearest(
        self,
        vector: list[float] | Terms,
        where: Where,
        corpus: Where,
        limit: int,
        *,
        with_terms: bool = False,
    ) -> list[tuple[float, Record]]:
        """The best points that pass `where`, with their scores and MATCH_FIELDS. IDF is counted over `corpus`."""

    def drop(self) -> None: ...

    def close(self) -> None: ...


def native_id(point_id: str) -> int | str:
    return int(point_id) if point_id.isdigit() else point_id


def to_record(point: Any) -> Record:
    """Reads a point of either library."""
    vectors = point.vector if isinstance(point.vector, Mapping) else {}
    sparse = vectors.get(SPARSE)
    terms = dict(zip(sparse.indices, sparse.values, strict=True)) if sparse else {}
    return Record(str(point.id), point.payload or {}, vectors.get(DENSE) or [], terms)


def reason_of(error: BaseException) -> str:
    """For a message of ours. Neither library is ever given text, so its errors quote none."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
