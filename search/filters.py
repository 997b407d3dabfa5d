"""Payload filters, written once for both stores. The scope filter is built here and nowhere else."""

from collections.abc import Iterable
from dataclasses import dataclass

from postroom.core.model.access import Scope
from search.documents import Query

DIRECT, BROADCAST, RETRACTED = "direct", "broadcast", "retracted"
# In the payload of a point that has only keywords so far. A search can read this without reading the vectors.
UNEMBEDDED = {"lacks": "vector"}


@dataclass(frozen=True, slots=True)
class Among:
    """The field has one of the values. With no values, nothing matches."""

    key: str
    values: list[str] | list[int]


@dataclass(frozen=True, slots=True)
class Between:
    key: str
    least: int | None = None
    most: int | None = None


@dataclass(frozen=True, slots=True)
class Where:
    """Has Qdrant's meaning, in which an empty `should` rules out nothing."""

    must: tuple["Condition", ...] = ()
    should: tuple["Condition", ...] = ()
    must_not: tuple["Condition", ...] = ()


Condition = Among | Between | Where


def readable(scope: Scope) -> Where:
    """The chunks that `scope` may read: never a tombstone or the checkpoint."""
    live = Among("scope", [DIRECT, BROADCAST])
    if scope.everything:
        return Where(must=(live,))
    theirs = (Among("sender", [scope.agent]), Among("recipients", list(scope.inboxes)))
    return Where(must=(live,), should=theirs)


def wanted(query: Query, *, except_seqs: list[int]) -> Where:
    """The readable chunks that pass the query's own filters."""
    must: list[Condition] = [readable(query.scope)]
    named = {"sender": query.sender, "thread": query.thread, "kind": query.kind, "recipients": query.group}
    must += [Among(key, [value]) for key, value in named.items() if value is not None]
    if query.seqs is not None:
        must.append(Among("seq", list(query.seqs)))
    if query.since_ms is not None or query.until_ms is not None:
        must.append(Between("sent_at_ms", query.since_ms, query.until_ms))
    return Where(must=tuple(must), must_not=(Among("seq", except_seqs),) if except_seqs else ())


def unembedded(*conditions: Condition) -> Where:
    return Where(must=(*conditions, Among("lacks", [UNEMBEDDED["lacks"]])))


def not_newer_than(versions: Iterable[tuple[int, int]]) -> Where:
    """The guard of a write, by seq and version. The same version passes, so that damage can be mended."""
    newer = (Where(must=(Among("seq", [seq]), Between("version", least=ours + 1))) for seq, ours in versions)
    return Where(must_not=tuple(newer))
