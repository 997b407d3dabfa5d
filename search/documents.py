"""What goes into the index and what comes out. Importing this loads neither Qdrant nor a model."""

from collections.abc import Sequence
from dataclasses import dataclass

from postroom.core.model.access import Scope


@dataclass(frozen=True, slots=True)
class Document:
    """A message's current state. A retracted one has no subject or body."""

    id: str
    seq: int
    # The message's seq, or that of the last event that changed its text or its readers.
    version: int
    sender: str
    recipients: tuple[str, ...]
    broadcast: bool
    thread: str
    sent_at_ms: int
    subject: str
    body: str
    retracted: bool
    # At least the UTF-8 bytes of the body as it was sent. It tells a retraction how many points to cover.
    size: int
    file_names: tuple[str, ...] = ()
    # It has lost the end of its body, which it forwarded from a message that is now retracted.
    shortened: bool = False
    kind: str = "note"


@dataclass(frozen=True, slots=True)
class Query:
    """A search of what `scope` may read. Both time bounds are inclusive."""

    text: str
    scope: Scope
    limit: int
    sender: str | None = None
    thread: str | None = None
    since_ms: int | None = None
    until_ms: int | None = None
    kind: str | None = None
    # A group's stored address.
    group: str | None = None
    # Only these messages are ranked.
    seqs: Sequence[int] | None = None


@dataclass(frozen=True, slots=True)
class Ranked:
    """A message that was found, with the character offsets in its body of its best chunk."""

    seq: int
    score: float
    start: int
    end: int
    # The chunk's start in bytes. The points of an index that release 0.1 wrote do not have it.
    offset: int | None = None
    # That chunk has keywords, and no dense vector yet.
    unembedded: bool = False
    # Those of the answer's `words` that the message has, in any chunk.
    words: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Answer:
    hits: Sequence[Ranked]
    # The query's words as it wrote them, less the commonest. A path or a ticket is one word.
    words: Sequence[str]
    # The query could not be embedded, so meaning had no part in the ranking.
    keywords_only: bool


@dataclass(frozen=True, slots=True)
class Point:
    """A stored point and the message that it claims. A foreign point may claim none."""

    id: str
    message_id: str | None
    seq: int | None
