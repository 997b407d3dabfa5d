"""The store on Qdrant Edge: a folder, which one process owns."""

import json
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qdrant_edge as edge
from filelock import FileLock, Timeout

from postroom.core.config.settings import variable
from postroom.core.errors import Rejected, SetupError, TryLater
from search import store
from search.filters import Among, Between, Condition, Where
from search.keywords import Terms
from search.store import DENSE, SPARSE, Record, native_id, to_record

# How the library's errors about what it was given begin.
_BAD_DATA = (
    "Vector dimension error",
    "Not existing vector name",
    "Payload type does not match",
    "Validation failed",
    "Wrong usage of",
)
_DROPPED = "The index was dropped during a write. Try again."


class EdgeStore:
    def __init__(self, index_dir: Path, name: str) -> None:
        # A second process that so much as loads the shard can break the owner's next flush.
        self._owner = _own(index_dir)
        self._folder = index_dir / name
        # A shard is made and destroyed under this name, so that a kill never leaves half of one.
        self._scratch = index_dir / f"{name}.partial"
        self._turn = threading.Lock()
        self._shard: edge.EdgeShard | None = None
        self._unflushed = False

    def exists(self) -> bool:
        with self._use() as shard:
            return shard is not None

    def create(self) -> None:
        with self._use() as shard:
            if shard is None:
                self._discard_files()
                _create(self._scratch)
                self._scratch.rename(self._folder)
            else:
                _index_fields(shard)

    def dimension(self) -> int | None:
        with self._use() as shard:
            # A shard has no call that gives its configuration.
            config = json.loads((self._folder / "edge_config.json").read_bytes()) if shard else {}
        size: int | None = config.get("vectors", {}).get(DENSE, {}).get("size")
        return size

    def add_dense(self, dimension: int) -> None:
        with self._use() as shard:
            if shard is None:
                raise TryLater(_DROPPED)
            shard.update(edge.UpdateOperation.create_dense_vector(DENSE, dimension, edge.Distance.Cosine))
            shard.flush()

    def upsert(self, records: Sequence[Record], guard: Where) -> None:
        points = [edge.Point(record.id, _vectors(record), record.payload) for record in records]
        with self._use() as shard:
            if shard is None:
                raise TryLater(_DROPPED)
            self._unflushed = True
            shard.update(edge.UpdateOperation.upsert_points(points, condition=_filter(guard)))

    def delete(self, ids: Sequence[str]) -> None:
        with self._use() as shard:
            if shard is not None:
                self._unflushed = True
                shard.update(edge.UpdateOperation.delete_points([native_id(i) for i in ids]))

    def flush(self) -> None:
        with self._use() as shard:
            if shard is not None and self._unflushed:
                shard.flush()
                self._unflushed = False

    def retrieve(self, ids: Sequence[str]) -> list[Record]:
        with self._use() as shard:
            points = shard.retrieve([native_id(i) for i in ids], True, True) if shard else []
        return [to_record(point) for point in points]

    def scroll(self, where: Where, cursor: str | None, limit: int) -> tuple[list[Record], str | None]:
        offset = native_id(cursor) if cursor else None
        request = edge.ScrollRequest(
            offset, limit, _filter(where), with_payload=store.SCROLL_FIELDS, with_vector=False
        )
        with self._use() as shard:
            points, following = shard.scroll(request) if shard else ([], None)
        return [to_record(point) for point in points], None if following is None else str(following)

    def nearest(
        self,
        vector: list[float] | Terms,
        where: Where,
        corpus: Where,
        limit: int,
        *,
        with_terms: bool = False,
    ) -> list[tuple[float, Record]]:
        if isinstance(vector, dict):
            query, idf = edge.Query.Nearest(_sparse(vector), SPARSE), edge.IdfParams(_filter(corpus))
        else:
            query, idf = edge.Query.Nearest(vector, DENSE), None
        request = edge.QueryRequest(
            limit,
            query=query,
            filter=_filter(where),
            params=edge.SearchParams(exact=True, idf=idf),
            with_payload=store.MATCH_FIELDS,
            with_vector=[SPARSE] if with_terms else False,
        )
        with self._use() as shard:
            points = shard.query(request) if shard else []
        return [(point.score, to_record(point)) for point in points]

    def drop(self) -> None:
        # It does not load the shard, so that a damaged one can be dropped too.
        with self._alone():
            self._unload()
            self._discard_files()

    def close(self) -> None:
        with self._turn:
            try:
                self._unload()
            finally:
                self._owner.release()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with self._turn, _translated(self._folder):
            if not self._owner.is_locked:
                raise TryLater("The index is closed. Try again later.")
            yield

    @contextmanager
    def _use(self) -> Iterator[edge.EdgeShard | None]:
        with self._alone():
            if not (self._folder / "segments").is_dir():
                self._unload()  # If its files were deleted under us, the shard would go on from memory.
            elif self._shard is None:
                self._shard = edge.EdgeShard.load(str(self._folder))
                self._unflushed = True  # It may have replayed what a killed process never flushed.
            yield self._shard

    def _unload(self) -> None:
        shard, self._shard = self._shard, None
        if shard is not None:
            shard.close()

    def _discard_files(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)
        if self._folder.exists():
            self._folder.rename(self._scratch)
            shutil.rmtree(self._scratch)


@contextmanager
def _translated(folder: Path) -> Iterator[None]:
    """Edge raises a bare Exception, so only its text tells bad data from trouble with the disk."""
    try:
        yield
    except BaseException as error:
        if type(error) is Exception and str(error).startswith(_BAD_DATA):
            raise Rejected(f"The index rejected this data ({store.reason_of(error)}).") from error
        if type(error) is Exception or isinstance(error, OSError):
            raise TryLater(
                f"The index in {folder} failed ({store.reason_of(error)}). "
                "If its disk has room, run `postroom rebuild index`."
            ) from error
        # Rust's panic is no Exception, and would end its thread unseen.
        if type(error).__name__ == "PanicException":
            raise RuntimeError(f"Qdrant Edge panicked: {error}") from error
        raise


def _own(index_dir: Path) -> FileLock:
    lock = FileLock(index_dir / "lock", thread_local=False)
    try:
        index_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout as error:
        raise SetupError(
            f"Another process holds the index in {index_dir}. Stop it, or set {variable('qdrant_url')}: "
            "only a Qdrant server can be shared.",
            code="index_in_use",
        ) from error
    except OSError as error:
        raise SetupError(f"{variable('index_dir')} cannot be used: {error}.") from error
    return lock


def _create(folder: Path) -> None:
    folder.mkdir(parents=True)
    config = edge.EdgeConfig(sparse_vectors={SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)})
    shard = edge.EdgeShard.create(str(folder), config)
    try:
        _index_fields(shard)
    finally:
        shard.close()


def _index_fields(shard: edge.EdgeShard) -> None:
    """A field that has its index is left as it is."""
    for name in store.KEYWORD_FIELDS:
        shard.update(edge.UpdateOperation.create_field_index(name, edge.PayloadSchemaType.Keyword))
    for name in store.INTEGER_FIELDS:
        shard.update(edge.UpdateOperation.create_field_index(name, edge.PayloadSchemaType.Integer))
    shard.flush()


def _vectors(record: Record) -> dict[str, Any]:
    vectors: dict[str, Any] = {DENSE: record.dense} if record.dense else {}
    if record.terms:
        vectors[SPARSE] = _sparse(record.terms)
    return vectors


def _sparse(terms: Terms) -> edge.SparseVector:
    return edge.SparseVector(list(terms), list(terms.values()))


def _filter(where: Where) -> edge.Filter:
    return edge.Filter(
        must=[_condition(each) for each in where.must] or None,
        should=[_condition(each) for each in where.should] or None,
        must_not=[_condition(each) for each in where.must_not] or None,
    )


def _condition(condition: Condition) -> edge.FieldCondition | edge.Filter:
    match condition:
        case Among(key, values):
            return edge.FieldCondition(key, match=edge.MatchAny(values))
        case Between(key, least, most):
            return edge.FieldCondition(key, range=edge.RangeFloat(gte=least, lte=most))
        case Where():
            return _filter(condition)
