"""What turns text into vectors: a model in this process, or an embedding server."""

from collections.abc import Sequence
from typing import Protocol

from postroom.core.config.settings import Settings


class Embedder(Protocol):
    """Thread-safe. No error quotes mail, a query or a secret."""

    @property
    def key(self) -> str:
        """Names the collection. Vectors that cannot be compared have different keys."""

    @property
    def piece(self) -> int:
        """How many texts to give `embed_mail` at once."""

    def embed_query(self, text: str) -> list[float]:
        """Any failure is TryLater, within about 3 s, and at once during a known outage."""

    def embed_mail(self, texts: Sequence[str]) -> list[list[float]]:
        """A vector for each text, in order. Raises TryLater, or Rejected if one of the texts is at fault."""

    def warm(self) -> None:
        """Raises TryLater if embedding cannot work. Cheap enough to call at any rate."""

    def close(self) -> None: ...


def open_embedder(settings: Settings) -> Embedder:
    """Loads no model, starts no thread and calls no server, so it may come before a fork."""
    # Each has large imports that the other has no use for.
    if settings.embedding_url:
        from search.endpoint_embedder import EndpointEmbedder

        return EndpointEmbedder(settings)
    from search.local_embedder import LocalEmbedder

    return LocalEmbedder(settings)
