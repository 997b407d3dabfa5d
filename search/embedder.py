"""Decides where the model runs: queries on the caller's thread, mail on threads of lower priority."""

import os
import sys
import threading
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from postroom.core.config.settings import Settings
from postroom.core.errors import SetupError, TryLater
from search.fetch import fetch
from search.model import Model, Vector

NICENESS = 10


class Embedder:
    """Loads the model, and starts its threads, at first use: so it may be built before a fork."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._model: Model | None = None
        self._loading = threading.Lock()
        self._pool = ThreadPoolExecutor(settings.embedding_threads, "embed-mail", _lower_priority)

    def model(self) -> Model:
        """The model, fetched if need be. Raises TryLater, and tries again at the next call."""
        with self._loading:
            if self._model is None:
                self._model = self._load()
            return self._model

    def embed_query(self, text: str) -> Vector:
        return self.model().embed(text)

    def embed_mail(self, texts: Iterable[str]) -> Generator[Vector, None, None]:
        """The vectors in order. Later texts are embedded while the caller stores the earlier ones."""
        yield from self._pool.map(self.model().embed, texts)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _load(self) -> Model:
        try:
            folder = fetch(self._settings)
        except SetupError as error:
            # No message is at fault, so none may use up its attempts.
            raise TryLater(error.detail) from error
        try:
            return Model(folder)
        except Exception as error:
            raise TryLater(
                f"The model in {folder} does not load ({type(error).__name__}). "
                "Replace its files, or delete the folder if Postroom fetched it."
            ) from error


def _lower_priority() -> None:
    # Only on Linux does a thread have a priority of its own. Elsewhere this would slow the searches too.
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(NICENESS)
