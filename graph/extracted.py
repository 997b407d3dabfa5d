"""Writing the topics that were extracted from a message's text, apart from its sender's own."""

from collections.abc import Iterable, Mapping, Sequence

from graph import edges, projection
from graph.edges import Edge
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


def edges_of(message: StoredMessage, concepts: Iterable[str], tickets: Iterable[str]) -> set[Edge]:
    """A topic that the sender tagged keeps that one edge."""
    tagged = set(edges.topic_edges(message.concepts, message.tickets, extracted=True))
    return set(edges.topic_edges(concepts, tickets, extracted=True)) - tagged


def write(graph: Graph, messages: Sequence[StoredMessage], wanted: Mapping[str, set[Edge]]) -> None:
    versions = [{"id": message.id, "version": message.text_version} for message in messages]

    def work(tx: Transaction) -> None:
        current = {id_: wanted[id_] for (id_,) in rows(tx, _LOCK, rows=versions)}
        projection.assert_edges(
            tx, current, {message.id: message.seq for message in messages}, extracted=True
        )

    if messages:
        graph.write(work)
