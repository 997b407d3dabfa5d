"""Writing the topics that were extracted from a message's text, apart from its sender's own."""

from collections.abc import Iterable, Mapping, Sequence

from graph import edges, projection
from graph.edges import Edge
from graph.spellings import Spelling
from graph.store import Graph, Transaction, rows
from postroom.core.mailbox.stored import StoredMessage

# This stage has a version of its own, and may come before the graph stage, leaving a stub.
_LOCK = """
UNWIND $rows AS row
MERGE (m:Message {id: row.id}) SET m.lock = true REMOVE m.lock
WITH m, row WHERE coalesce(m.extracted_version, 0) <= row.version
SET m.extracted_version = row.version
RETURN m.id
"""


def edges_of(message: StoredMessage, found: Iterable[Spelling]) -> set[Edge]:
    """A message has one edge to a node. So a topic that the sender tagged keeps that edge."""
    taken = {(edge.label, edge.target) for edge in edges.tags(message)}
    nodes = {("Ticket" if one.form == "ticket" else "Concept", one.name): one for one in found}
    return {
        edges.topic_edge(message, *node, one, extracted=True)
        for node, one in nodes.items()
        if node not in taken
    }


def write(graph: Graph, messages: Sequence[StoredMessage], wanted: Mapping[str, set[Edge]]) -> None:
    versions = [{"id": message.id, "version": message.text_version} for message in messages]

    def work(tx: Transaction) -> None:
        current = {id_: wanted[id_] for (id_,) in rows(tx, _LOCK, rows=versions)}
        projection.assert_edges(
            tx, current, {message.id: message.seq for message in messages}, extracted=True
        )

    if messages:
        graph.write(work)
