"""Reading the graph under a Scope. Every message on a path, and in a count, is one that the caller may read."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from postroom.core.model import names
from postroom.core.model.access import Scope

if TYPE_CHECKING:
    from graph.store import Graph


def _readable(node: str) -> str:
    """A stub has no seq, and nobody may read it."""
    return (
        f"{node}.seq IS NOT NULL AND ($everything OR {node}.sender = $agent "
        f"OR any(name IN {node}.recipients WHERE name IN $inboxes))"
    )


def _newest(edge: str, topic: str, limit: str, before: str = "") -> str:
    """A topic's newest readable messages, in the order of the edges' index, so that it stops at the limit."""
    return f"""
    MATCH (m)-[r:{edge}]->() USING INDEX r:{edge}(topic, seq)
    WHERE r.topic = {topic} AND r.seq {before or "> 0"} AND {_readable("m")}
    WITH m, r ORDER BY r.topic DESC, r.seq DESC LIMIT {limit}
    """


_KINDS = {"ticket": "REFERENCES_TICKET", "concept": "TAGGED_CONCEPT"}
SHOWN = 50
# A topic that this many readable messages share says little, and brings in at most _FROM_COMMON of them.
_COMMON, _FROM_COMMON, _RELATED = 25, 3, 20

_SHARING = ", ".join(
    f"""COLLECT {{
      MATCH (start)-[own:{edge}]->(t)
      RETURN ['{kind}', t.id, own.extracted, COLLECT {{ {_newest(edge, "t.id", str(_COMMON + 1))} RETURN m.seq }}]
    }}"""
    for kind, edge in _KINDS.items()
)
_CONTEXT = f"""
MATCH (start:Message {{id: $id}})
RETURN COLLECT {{
  MATCH (start)(()-[:IN_REPLY_TO]->(step:Message WHERE {_readable("step")})){{1,{SHOWN}}}(m)
  RETURN m.seq ORDER BY m.seq
}}, {_SHARING}
"""
_COUNT_TOPICS = f"""
MATCH (m:Message) WHERE m.seq IN $seqs AND {_readable("m")}
MATCH (m)-[r:TAGGED_CONCEPT|REFERENCES_TICKET]->(t)
WITH t, count(*) AS count, max(m.seq) AS last ORDER BY count DESC, last DESC, t.id
WITH collect([t.id, toLower(labels(t)[0]), count]) AS topics
RETURN topics[$skip..$skip + $limit], size(topics)
"""
_TOPIC = " UNION ".join(
    f"{_newest(edge, f'${kind}', '$limit', '< $before')} RETURN m.seq AS seq, m.sender AS sender"
    for kind, edge in _KINDS.items()
)


@dataclass(frozen=True, slots=True)
class Context:
    """Seqs: the reply chain above a message, oldest first, and related mail, best first."""

    ancestors: list[int]
    related: dict[int, list[tuple[str, str]]]


def _scoped(scope: Scope) -> dict[str, Any]:
    return {"agent": scope.agent, "inboxes": list(scope.inboxes), "everything": scope.everything}


def context(graph: Graph, scope: Scope, message_id: str, *, shown: set[int]) -> Context:
    """The mail in `shown` is left out of what is related."""
    found = graph.read(_CONTEXT, id=message_id, **_scoped(scope))
    ancestors, tickets, concepts = found[0] if found else ([], [], [])
    return Context(ancestors, _rank(tickets + concepts, {*shown, *ancestors}))


def _rank(topics: list[list[Any]], shown: set[int]) -> dict[int, list[tuple[str, str]]]:
    """A shared topic counts for more the rarer it is, and more if it is a ticket or was tagged."""
    scores: dict[int, float] = defaultdict(float)
    reasons: dict[int, list[tuple[str, str]]] = defaultdict(list)
    specific: set[int] = set()
    for kind, name, extracted, seqs in sorted(topics, key=lambda topic: (len(topic[3]), topic[1])):
        # "What else touches this ticket" wants the whole list, however long it is.
        common = kind == "concept" and len(seqs) > _COMMON
        for seq in set(seqs) - shown:
            scores[seq] += (3 if kind == "ticket" else 1) * (1 if extracted else 2) / len(seqs)
            reasons[seq].append((kind, name))
            if not common:
                specific.add(seq)
    ranked = sorted(scores, key=lambda seq: (seq not in specific, -scores[seq], -seq))
    return {seq: reasons[seq] for seq in ranked[: min(_RELATED, len(specific) + _FROM_COMMON)]}


def topics(
    graph: Graph, scope: Scope, seqs: list[int], *, skip: int, limit: int
) -> tuple[list[list[Any]], int]:
    """A page of [name, kind, count] over these messages, and the number of their topics."""
    page, total = graph.read(_COUNT_TOPICS, seqs=seqs, skip=skip, limit=limit, **_scoped(scope))[0]
    return page, total


def mentions(graph: Graph, scope: Scope, name: str, *, before: int, limit: int) -> list[tuple[int, str]]:
    """The seq and sender of the newest messages that have this ticket or concept."""
    ids = {"ticket": names.ticket_id(name.strip()), "concept": names.concept_id(name)}
    found = graph.read(_TOPIC, before=before, limit=limit, **ids, **_scoped(scope))
    return sorted(((seq, sender) for seq, sender in found), reverse=True)[:limit]
