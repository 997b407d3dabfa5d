"""Embeds on an OpenAI-compatible server, within whatever limits it turns out to have."""

import math
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress

from postroom.core.config.settings import Settings
from postroom.core.errors import Rejected, TryLater
from search import background
from search.embedding_api import MODEL, EmbeddingApi, Failure, Refusal, unit
from search.model_names import endpoint_key
from search.outages import Outages

PROBE_TEXT = "ping"
# OpenAI refuses an empty input.
_BLANK_TEXT = "."
_MAIL_SECONDS = 60
_PROBE_SECONDS = 4
# An answer this recent makes a probe needless.
_FRESH_SECONDS = 2
# Where requests may be billed, probes embed only this often. In between they ask for something free.
_BILLED_PROBE_SECONDS = 900
_LONGEST_PAUSE_SECONDS, _LONGEST_BILLED_PAUSE_SECONDS = 2, 30
# A limit on a request's tokens may have been met only by unusually long texts.
_SMALLER_BATCH_SECONDS = 600
# No model has a limit below this, so a shorter text is not refused for its length.
_SHORT_CHARS = 32


class EndpointEmbedder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._api = EmbeddingApi(settings)
        self.key = endpoint_key(settings.embedding_model, settings.embedding_document_prefix)
        # The size that worked after a batch was refused, and when.
        self._smaller_batch = settings.embedding_batch_size, -math.inf
        self._refusals = 0
        self._lock = threading.Lock()
        self._outages = Outages(
            _LONGEST_BILLED_PAUSE_SECONDS if self._api.has_account else _LONGEST_PAUSE_SECONDS
        )
        self._probing: Future[None] | None = None
        self._answered_at = self._embedded_at = -math.inf
        self._healthy_ping_status = 200

    @property
    def piece(self) -> int:
        size, since = self._smaller_batch
        return (
            size if time.monotonic() - since < _SMALLER_BATCH_SECONDS else self._settings.embedding_batch_size
        )

    def embed_query(self, text: str) -> list[float]:
        if outage := self._outages.current:
            if not outage.is_paused:
                self._probe_once()
            raise self._down(outage.problem)
        try:
            return self._embed(self._settings.embedding_query_prefix, [text], background.QUERY_SECONDS)[0]
        except Refusal as refusal:
            # One caller's query must not take the vectors from everyone's. A probe tells if it is more.
            self._probe_once(must_embed=True)
            raise self._down(
                f"answered {refusal.status} to the query, which may be too long for it."
            ) from None
        except Failure as failure:
            raise self._failed(failure) from None

    def embed_mail(self, texts: Sequence[str]) -> list[list[float]]:
        vectors: list[list[float]] = []
        try:
            while rest := texts[len(vectors) :]:
                vectors += self._embed_batch(rest[: self.piece])
            _require_one_dimension(vectors)
        except Failure as failure:
            raise self._failed(failure) from None
        return vectors

    def warm(self) -> None:
        self._require_no_pause()
        if self._outages.current or time.monotonic() - self._answered_at > _FRESH_SECONDS:
            self._probe_once().result()

    def close(self) -> None:
        self._api.close()

    def _embed_batch(self, texts: Sequence[str]) -> list[list[float]]:
        """Halves what the server refuses: a batch into two batches, and a text into two texts."""
        try:
            return self._embed_documents(texts)
        except Refusal as refusal:
            status = refusal.status
        self._refusals += 1
        # If the server refuses this too, the mail is not at fault.
        self._embed_documents([PROBE_TEXT])
        if status == 500:
            with suppress(Refusal):  # It may have been a passing fault.
                return self._embed_documents(texts)
        if len(texts) == 1:
            return [self._embed_halves(texts[0], status)]
        return self._embed_smaller_batches(texts)

    def _embed_smaller_batches(self, texts: Sequence[str]) -> list[list[float]]:
        half = math.ceil(len(texts) / 2)
        refusals = self._refusals
        vectors = self._embed_batch(texts[:half]) + self._embed_batch(texts[half:])
        if self._refusals == refusals:
            # Every text was taken, so the batch's size was at fault.
            self._smaller_batch = min(self.piece, half), time.monotonic()
        return vectors

    def _embed_halves(self, text: str, status: int | None) -> list[float]:
        if len(text) <= _SHORT_CHARS:
            raise Rejected(
                f"The embedding server answers {status} to a text of this message, and takes others."
            )
        middle = len(text) // 2
        cut = max(text.rfind(" ", middle - _SHORT_CHARS // 4, middle), 0) or middle
        halves = [self._embed_batch([half])[0] for half in (text[:cut], text[cut:])]
        _require_one_dimension(halves)
        return unit([first + second for first, second in zip(*halves, strict=True)])

    def _embed_documents(self, texts: Sequence[str]) -> list[list[float]]:
        self._require_no_pause()
        return self._embed(self._settings.embedding_document_prefix, texts, _MAIL_SECONDS)

    def _embed(self, prefix: str, texts: Sequence[str], seconds: float) -> list[list[float]]:
        vectors = self._api.embed(
            [prefix + (text if text.strip() else _BLANK_TEXT) for text in texts], seconds
        )
        with self._lock:
            self._outages.succeeded()
            self._answered_at = self._embedded_at = time.monotonic()
        return vectors

    def _probe_once(self, *, must_embed: bool = False) -> Future[None]:
        """The probe that is under way, or else a new one."""
        with self._lock:
            if self._probing is None or self._probing.done():
                self._probing = background.start(
                    "embedding-probe", lambda: self._probe(must_embed=must_embed)
                )
            return self._probing

    def _probe(self, *, must_embed: bool) -> None:
        is_due = time.monotonic() - self._embedded_at > _BILLED_PROBE_SECONDS
        try:
            if must_embed or is_due or self._outages.current or not self._api.has_account:
                self._embed_probe_text()
            elif (status := self._api.ping(_PROBE_SECONDS)) != self._healthy_ping_status:
                self._embed_probe_text()
                self._healthy_ping_status = status
        except Failure as failure:
            raise self._failed(failure) from None
        self._answered_at = time.monotonic()

    def _embed_probe_text(self) -> None:
        self._embed(self._settings.embedding_document_prefix, [PROBE_TEXT], _PROBE_SECONDS)

    def _require_no_pause(self) -> None:
        if (outage := self._outages.current) and outage.is_paused:
            raise self._down(outage.problem)

    def _failed(self, failure: Failure) -> TryLater:
        with self._lock:
            self._outages.failed(failure)
        return self._down(failure.problem)

    def _down(self, problem: str) -> TryLater:
        return TryLater(f"The embedding server at {self._api.address} {problem}", code="embedding_down")


def _require_one_dimension(vectors: list[list[float]]) -> None:
    if len({len(vector) for vector in vectors}) > 1:
        raise Failure(f"gave vectors of different lengths. Check that {MODEL} names one model.", status=200)
