"""Comparing the graph with what the journal says it should hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from graph import edges, projection
from graph.edges import Difference, Edge
from graph.store import Graph, rows
from postroom.core.mailbox.stored import StoredMessage

MessageFault = tuple[StoredMessage, Literal["missing", "extra"], str]

_NODES = "UNWIND $ids AS id MATCH (m:Message {id: id}) RETURN id, properties(m)"
_AGENTS = "UNWIND $ids AS id MATCH (a:Agent {id: id}) RETURN id"
_DESCRIBE = """
RETURN elementId(n), n.id, EXISTS {{ (n)<--() }},
  COLLECT {{ MATCH (n)-[r]->(t) WHERE NOT n:Message RETURN [elementId(r), type(r), t.id] LIMIT 100 }}
"""
_SCAN = "MATCH (n:{label}) WHERE n.id > $after WITH n ORDER BY n.id LIMIT $limit" + _DESCRIBE
_WITHOUT_ID = (
    "MATCH (n:{label}) WHERE NOT n.id IS :: STRING NOT NULL OR n.id = '' WITH n LIMIT 1000" + _DESCRIBE
)
_DELETE_NODE = "MATCH (n) WHERE elementId(n) = $id DETACH DELETE n"
_DELETE_IF_UNUSED = """
MATCH (n) WHERE elementId(n) = $id SET n.lock = true REMOVE n.lock WITH n WHERE NOT EXISTS { (n)<--() } DETACH DELETE n
"""
_DELETE_EDGE = "MATCH ()-[r]->() WHERE elementId(r) = $id DELETE r"


@dataclass(frozen=True, slots=True)
class Node:
    element_id: str
    id: Any
    has_incoming: bool
    # Only messages have outgoing edges, so any here are extra: [element id, type, target].
    outgoing: list[list[Any]]


def faults(
    graph: Graph, messages: Sequence[StoredMessage], extracted: Mapping[str, set[Edge]]
) -> Iterator[MessageFault]:
    """`extracted` has the messages whose extracted edges are to be compared too."""
    wanted = {message.id: edges.of_message(message) for message in messages}
    # Nodes are read last. If a write lands meanwhile, its later version shows, and that message is passed over.
    own, found, nodes = graph.write(
        lambda tx: (
            edges.compare(tx, wanted, extracted=False),
            edges.compare(tx, extracted, extracted=True),
            {row[0]: row[1] for row in rows(tx, _NODES, ids=list(wanted))},
        )
    )
    for message in messages:
        node = nodes.get(message.id, {})
        if "version" not in node:
            yield message, "missing", "the Message node"
            continue
        if node["version"] <= message.version:
            if wrong := [name for name, value in projection.node(message).items() if node.get(name) != value]:
                yield message, "missing", f"the Message node's current {', '.join(wrong)}"
            yield from _edge_faults(message, own.get(message.id))
        if node.get("extracted_version", 0) <= message.text_version:
            yield from _edge_faults(message, found.get(message.id))


def _edge_faults(message: StoredMessage, difference: Difference | None) -> Iterator[MessageFault]:
    if difference:
        yield from ((message, "missing", edge.describe(message.id)) for edge in difference.missing)
        yield from ((message, "extra", edge.describe(message.id)) for edge in difference.surplus.values())


def absent_agents(graph: Graph, names: Sequence[str]) -> list[str]:
    return sorted(set(names) - {name for (name,) in graph.read(_AGENTS, ids=list(names))})


def scan(graph: Graph, label: str, after: str, limit: int) -> list[Node]:
    """A label's nodes in the order of their ids. The first page starts with those that have no id."""
    first = [] if after else graph.read(_WITHOUT_ID.format(label=label))
    return [Node(*row) for row in first + graph.read(_SCAN.format(label=label), after=after, limit=limit)]


def delete_node(graph: Graph, element_id: str, *, only_if_unused: bool) -> None:
    graph.change(_DELETE_IF_UNUSED if only_if_unused else _DELETE_NODE, id=element_id)


def delete_edge(graph: Graph, element_id: str) -> None:
    graph.change(_DELETE_EDGE, id=element_id)
