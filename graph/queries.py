"""Reading the graph under a Scope. Every message on a path, and in a count, is one that the caller may read."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from graph import schema
from graph.spellings import Spelling
from postroom.core.model.access import Scope

if TYPE_CHECKING:
    from graph.store import Graph

SHOWN = 50


def _readable(node: str) -> str:
    """A stub has no seq, and nobody may read it."""
    return (
        f"{node}.seq IS NOT NULL AND ($everything OR {node}.sender = $agent "
        f"OR any(name IN {node}.recipients WHERE name IN $inboxes))"
    )


def _newest(edge: str, field: str, condition: str) -> str:
    """Readable messages, newest first in the order of the edges' index, so that a limit stops the scan."""
    return f"""
    MATCH (m)-[r:{edge}]->() USING INDEX r:{edge}({field}, seq)
    WHERE r.{field} = value AND {condition} AND {_readable("m")}
    WITH m, r ORDER BY r.{field} DESC, r.seq DESC
    """


# The first release's edges have no form. They are read as words until they are written again.
_FORM = "coalesce(r.form, 'word')"
_ANCESTRY = f"""
MATCH (start:Message {{id: $id}})
RETURN COLLECT {{
  MATCH (start)(()-[:IN_REPLY_TO]->(step:Message WHERE {_readable("step")})){{1,{SHOWN}}}(m)
  RETURN m.seq ORDER BY m.seq
}}, COLLECT {{ MATCH (root:Message {{id: $thread}}) WHERE {_readable("root")} RETURN root.seq }}
"""
_USES = f"""
MATCH (m:Message) WHERE m.seq IN $seqs AND {_readable("m")}
MATCH (m)-[r:TAGGED_CONCEPT|REFERENCES_TICKET]->()
RETURN {_FORM}, r.topic, r.project, type(r) = 'REFERENCES_TICKET', NOT r.extracted, collect(m.seq)
"""
_MENTIONS = " UNION ALL ".join(
    f"""
    UNWIND ${field}s AS value
    RETURN '{field}' AS field, value, COLLECT {{
      {_newest(edge, field, "r.seq > 0")} LIMIT $limit
      RETURN [
        {_FORM}, r.topic, r.project, m.seq, m.sender, left(coalesce(m.subject, ''), $subject_chars), NOT r.extracted
      ]
    }} AS page
    """
    for field in ("topic", "key")
    for edge in schema.TOPIC_EDGES.values()
)
_MESSAGES = " UNION ALL ".join(
    f"""
    UNWIND $topics AS value
    RETURN COLLECT {{
      {_newest(edge, "topic", f"r.seq < $before AND [{_FORM}, value, coalesce(r.project, '')] IN $spellings")}
      WITH DISTINCT m LIMIT $limit RETURN [m.seq, m.sender]
    }} AS page
    """
    for edge in schema.TOPIC_EDGES.values()
)


class Use(NamedTuple):
    """The messages that have a spelling in one way."""

    spelling: Spelling
    is_ticket: bool
    tagged: bool
    seqs: list[int]


class Mention(NamedTuple):
    spelling: Spelling
    seq: int
    sender: str
    subject: str
    tagged: bool


class Lookup(NamedTuple):
    """One range of the edges' indexes."""

    field: str
    value: str


def _scoped(scope: Scope) -> dict[str, Any]:
    return {"agent": scope.agent, "inboxes": list(scope.inboxes), "everything": scope.everything}


def ancestry(graph: Graph, scope: Scope, message_id: str, thread: str) -> tuple[list[int], int | None]:
    """Seqs: the reply chain above a message, oldest first, and the message that began its thread."""
    for ancestors, roots in graph.read(_ANCESTRY, id=message_id, thread=thread, **_scoped(scope)):
        return ancestors, roots[0] if roots else None
    return [], None


def uses(graph: Graph, scope: Scope, seqs: Collection[int]) -> list[Use]:
    found = graph.read(_USES, seqs=list(seqs), **_scoped(scope))
    return [Use(Spelling(*row[:3]), *row[3:]) for row in found]


def lookups(wanted: Iterable[Spelling]) -> set[Lookup]:
    """Where their other spellings are. Each also has a range to itself, so that namesakes cannot crowd it out."""
    found = set()
    for one in wanted:
        found |= {Lookup("topic", one.name), Lookup("topic", one.key)}
        if one.form != "word":
            found.add(Lookup("key", one.key))
    return found


def mentions(
    graph: Graph, scope: Scope, ranges: Collection[Lookup], *, limit: int, subject_chars: int = 0
) -> list[tuple[Lookup, list[Mention]]]:
    """The newest of each range: a page for concepts and a page for tickets."""
    if not ranges:
        return []
    values = {f"{field}s": [one.value for one in ranges if one.field == field] for field in ("topic", "key")}
    found = graph.read(_MENTIONS, limit=limit, subject_chars=subject_chars, **values, **_scoped(scope))
    return [
        (Lookup(field, value), [Mention(Spelling(*row[:3]), *row[3:]) for row in page])
        for field, value, page in found
    ]


def messages(
    graph: Graph, scope: Scope, wanted: Collection[Spelling], *, before: int, limit: int
) -> list[tuple[int, str]]:
    """The seq and sender of the newest messages that have any of these spellings."""
    if not wanted:
        return []
    found = graph.read(
        _MESSAGES,
        topics=list({one.name for one in wanted}),
        spellings=[[one.form, one.name, one.project or ""] for one in wanted],
        before=before,
        limit=limit,
        **_scoped(scope),
    )
    return sorted({(seq, sender) for (page,) in found for seq, sender in page}, reverse=True)[:limit]
