"""Runs the model in this process: queries on the caller's thread, mail on threads of lower priority."""

import ctypes
import logging
import os
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from postroom.core.config.settings import Settings, variable
from postroom.core.errors import PostroomError, SetupError, TryLater
from search import background
from search.fetch import fetch, fetch_best, lacks_int8
from search.model import Model
from search.model_names import local_key

log = logging.getLogger("postroom.search")

NICENESS = 10
# Each piece costs a flush of the index, during which Edge holds the GIL.
_PIECE_PER_THREAD = 32
# How long a model that was replaced may still be at work.
_LAST_PIECE_SECONDS = 3


class LocalEmbedder:
    """Loads the model, and starts its threads, at first use."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.piece = _PIECE_PER_THREAD * settings.embedding_threads
        self._pool = ThreadPoolExecutor(settings.embedding_threads, "embed-mail", _lower_priority)
        self._lock = threading.Lock()
        self._loading: Future[Model] | None = None
        # Until when queries wait for that load, and what they are told afterwards.
        self._patient_until = 0.0
        self._excuse = f"The model {settings.embedding_model} is still being fetched or loaded."

    @cached_property
    def key(self) -> str:
        return local_key(self._settings.embedding_model, self._settings.embedding_document_prefix)

    def model(self) -> Model:
        """The model, fetched if need be. Raises TryLater, and tries again at the next call."""
        return self._load_once(patience_seconds=0).result()

    def embed_query(self, text: str) -> list[float]:
        loading = self._load_once(patience_seconds=background.QUERY_SECONDS)
        try:
            model = loading.result(max(0, self._patient_until - time.monotonic()))
        except TimeoutError:
            raise TryLater(self._excuse) from None
        try:
            return list(model.embed(self._settings.embedding_query_prefix + text).tolist())
        except Exception as error:
            raise TryLater(f"The model failed on the query ({type(error).__name__}).") from None

    def embed_mail(self, texts: Sequence[str]) -> list[list[float]]:
        model, prefix = self.model(), self._settings.embedding_document_prefix
        # All else is done on the caller's thread, so that those threads spend their time on the model alone.
        windows = (model.windows(prefix + text) for text in texts)
        return [vector.tolist() for vector in list(self._pool.map(model.embed_windows, windows))]

    def warm(self) -> None:
        self.model()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _load_once(self, *, patience_seconds: float) -> Future[Model]:
        """The load that is under way or has succeeded, or else a new one."""
        with self._lock:
            if self._loading is None:
                patience_seconds = background.QUERY_SECONDS
            elif self._loading.done() and (error := self._loading.exception()):
                # Probes try again all the time, and queries must not wait for each of those tries.
                self._excuse = str(error)
            else:
                return self._loading
            self._patient_until = time.monotonic() + patience_seconds
            self._loading = background.start("load-model", self._load)
            return self._loading

    def _load(self) -> Model:
        makes_do = lacks_int8(self._settings)
        try:
            model = self._open(folder := fetch(self._settings))
        except SetupError as error:
            # No message is at fault, so none may use up its attempts.
            raise TryLater(error.detail) from error
        if makes_do:
            background.start("fetch-int8", lambda: self._change_to_int8(folder))
        return model

    def _change_to_int8(self, serving: Path) -> None:
        """Tried once, while the full weights serve."""
        try:
            if (folder := fetch_best(self._settings)) == serving:
                return
            loaded: Future[Model] = Future()
            loaded.set_result(self._open(folder))
        except PostroomError as error:
            log.warning("int8_not_fetched The full weights go on serving. %s", error.detail)
            return
        with self._lock:
            self._loading = loaded
        log.info("int8_loaded")
        time.sleep(_LAST_PIECE_SECONDS)
        _return_freed_memory()

    def _open(self, folder: Path) -> Model:
        try:
            return Model(folder, self._settings.embedding_precision)
        except Exception as error:
            raise TryLater(
                f"The model in {folder} does not load ({type(error).__name__}). Replace its files, delete the "
                f"folder if Postroom fetched it, or try another {variable('embedding_precision')}."
            ) from error


def _return_freed_memory() -> None:
    # glibc would keep some 50 MiB of the full weights until the process ends.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _lower_priority() -> None:
    # Only on Linux does a thread have a priority of its own. Elsewhere this would slow the searches too.
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(NICENESS)
