"""The store on a Qdrant server, which any number of processes share."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from json import JSONDecodeError
from typing import Any
from urllib.parse import urlsplit

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from postroom.core.config import proxies
from postroom.core.errors import Rejected, SetupError, TryLater
from search import store
from search.filters import Among, Between, Condition, Where
from search.keywords import Terms
from search.store import DENSE, SPARSE, Record, native_id, to_record

TIMEOUT_SECONDS = 20
# qdrant-client's, for a URL that names none. It is the same for https.
_DEFAULT_PORT = 6333
_LEAST_VERSION = (1, 19)
# What a server answers to input that it will never take. All else that it answers is about its own state.
_BAD_DATA = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)
# A server builds HNSW by itself, and plain HNSW misses most of the neighbours under a scope filter.
_ACORN = models.SearchParams(hnsw_ef=256, acorn=models.AcornSearchParams(enable=True, max_selectivity=1))


def connect(url: str, api_key: str | None) -> QdrantClient:
    """Opens no connection yet."""
    # As NO_PROXY would. `trust_env=False` would also pass over SSL_CERT_FILE.
    direct = {f"all://{_host(url)}": None} if proxies.is_local(url) else None
    return QdrantClient(
        url=url, api_key=api_key, timeout=TIMEOUT_SECONDS, check_compatibility=False, mounts=direct
    )


class ServerStore:
    def __init__(self, client: QdrantClient, name: str) -> None:
        self._client = client
        self._name = name
        self._version_is_known = False

    def exists(self) -> bool:
        with self._calling():
            return self._client.collection_exists(self._name)

    def create(self) -> None:
        schemas = dict.fromkeys(store.KEYWORD_FIELDS, models.PayloadSchemaType.KEYWORD)
        schemas |= dict.fromkeys(store.INTEGER_FIELDS, models.PayloadSchemaType.INTEGER)
        with self._calling():
            try:
                self._client.create_collection(
                    self._name, {}, {SPARSE: models.SparseVectorParams(modifier=models.Modifier.IDF)}
                )
            except (UnexpectedResponse, ValueError):
                if not self.exists():  # Otherwise another worker made it first.
                    raise
            for name, schema in schemas.items():
                self._client.create_payload_index(self._name, name, schema, wait=True)

    def dimension(self) -> int | None:
        vectors = None
        with self._if_present():
            vectors = self._client.get_collection(self._name).config.params.vectors
        return vectors[DENSE].size if isinstance(vectors, dict) and DENSE in vectors else None

    def add_dense(self, dimension: int) -> None:
        dense = models.DenseVectorConfig(size=dimension, distance=models.Distance.COSINE)
        with self._calling():
            try:
                self._client.create_vector_name(self._name, DENSE, models.DenseVectorNameConfig(dense=dense))
            except (UnexpectedResponse, ValueError):
                if self.dimension() is None:  # Otherwise another worker added it first.
                    raise

    def upsert(self, records: Sequence[Record], guard: Where) -> None:
        points = [models.PointStruct(id=r.id, vector=_vectors(r), payload=r.payload) for r in records]
        with self._calling():
            try:
                self._client.upsert(self._name, points, update_filter=_filter(guard), wait=True)
            except UnexpectedResponse as error:
                if error.status_code in _BAD_DATA:
                    raise Rejected(f"Qdrant rejected a point ({store.reason_of(error)}).") from error
                raise

    def delete(self, ids: Sequence[str]) -> None:
        with self._if_present():
            self._client.delete(self._name, [native_id(i) for i in ids], wait=True)

    def flush(self) -> None:
        """Each change has already waited for the server's write-ahead log."""

    def retrieve(self, ids: Sequence[str]) -> list[Record]:
        points = []
        with self._if_present():
            points = self._client.retrieve(self._name, [native_id(i) for i in ids], with_vectors=True)
        return [to_record(point) for point in points]

    def scroll(self, where: Where, cursor: str | None, limit: int) -> tuple[list[Record], str | None]:
        points: list[models.Record] = []
        following = None
        offset = native_id(cursor) if cursor else None
        with self._if_present():
            points, following = self._client.scroll(
                self._name, _filter(where), limit, offset=offset, with_payload=store.SCROLL_FIELDS
            )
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
        sparse = isinstance(vector, dict)
        scoped_idf = models.SearchParams(idf=models.IdfCorpusParams(corpus=_filter(corpus)))
        points = []
        with self._if_present():
            points = self._client.query_points(
                self._name,
                _sparse(vector) if isinstance(vector, dict) else vector,
                using=SPARSE if sparse else DENSE,
                query_filter=_filter(where),
                search_params=scoped_idf if sparse else _ACORN,
                limit=limit,
                with_payload=store.MATCH_FIELDS,
                with_vectors=[SPARSE] if with_terms else False,
            ).points
        return [(point.score, to_record(point)) for point in points]

    def drop(self) -> None:
        with self._if_present():
            self._client.delete_collection(self._name)

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            if not self._version_is_known:
                _check_version(self._client.info().version)
                self._version_is_known = True
            yield
        # An answer that is not JSON is a gateway's own page.
        except (ApiException, QdrantException, OSError, JSONDecodeError) as error:
            # The server that comes back may be another.
            self._version_is_known = False
            raise _outage(self._client.init_options["url"] or "", error) from error

    @contextmanager
    def _if_present(self) -> Iterator[None]:
        """Passes over the error of a missing collection: 404 from a server, ValueError in local mode."""
        with self._calling():
            try:
                yield
            except (UnexpectedResponse, ValueError) as error:
                other = isinstance(error, UnexpectedResponse) and error.status_code != HTTPStatus.NOT_FOUND
                if other or self.exists():
                    raise


def _check_version(version: str) -> None:
    if tuple(map(int, re.findall(r"\d+", version))) < _LEAST_VERSION:
        raise SetupError(
            f"The Qdrant server is version {version}, and Postroom needs {'.'.join(map(str, _LEAST_VERSION))} or "
            "later. An older one counts keywords over everyone's mail, so private mail would move scores. "
            "Upgrade it, or change POSTROOM_QDRANT_URL.",
            code="index_unfit",
        )


def _outage(url: str, error: Exception) -> TryLater:
    port, advice = urlsplit(url).port, "Try again later."
    if not isinstance(error, UnexpectedResponse):
        if port is None:
            advice = f"POSTROOM_QDRANT_URL names no port, so it is {_DEFAULT_PORT}. For another, add it, as in `:443`."
    elif error.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        advice = "Check POSTROOM_QDRANT_API_KEY."
    reason = store.reason_of(getattr(error, "source", error))
    return TryLater(
        f"The Qdrant server at {_host(url)}:{port or _DEFAULT_PORT} failed ({reason}). {advice}",
        code="index_down",
    )


def _host(url: str) -> str:
    host = urlsplit(url).hostname or ""
    return f"[{host}]" if ":" in host else host


def _vectors(record: Record) -> dict[str, Any]:
    vectors: dict[str, Any] = {DENSE: record.dense} if record.dense else {}
    if record.terms:
        vectors[SPARSE] = _sparse(record.terms)
    return vectors


def _sparse(terms: Terms) -> models.SparseVector:
    return models.SparseVector(indices=list(terms), values=list(terms.values()))


def _filter(where: Where) -> models.Filter:
    return models.Filter(
        must=[_condition(each) for each in where.must] or None,
        should=[_condition(each) for each in where.should] or None,
        must_not=[_condition(each) for each in where.must_not] or None,
    )


def _condition(condition: Condition) -> models.FieldCondition | models.Filter:
    match condition:
        case Among(key, values):
            return models.FieldCondition(key=key, match=models.MatchAny(any=values))
        case Between(key, least, most):
            return models.FieldCondition(key=key, range=models.Range(gte=least, lte=most))
        case Where():
            return _filter(condition)
