"""Writing messages to the graph. Each call is one transaction, which proves its edges before it commits."""

from collections.abc import Mapping, Sequence
from typing import Any

from graph import edges
from graph.edges import Edge
from graph.store import Graph, Transaction, rows
from postroom.core.errors import PostroomError
from postroom.core.mailbox.stored import StoredMessage
from postroom.core.model import times

# The lock comes before the comparison, or two writers could each find that theirs is the newer version.
_WRITE_MESSAGES = """
UNWIND $rows AS row
MERGE (m:Message {id: row.id}) SET m.lock = true REMOVE m.lock
WITH m, row WHERE coalesce(m.version, 0) <= row.version
SET m += row
RETURN m.id
"""
_WRITE_AGENTS = "UNWIND $rows AS row MERGE (a:Agent {id: row.id}) SET a += row"


class MissingEdges(PostroomError):
    """Restore the targets and project again. The transaction was rolled back."""

    code = "missing_edge"

    def __init__(self, missing: Sequence[tuple[str, Edge]]) -> None:
        named = ", ".join(edge.describe(source) for source, edge in missing[:20])
        super().__init__(f"Edges missing after the write ({len(missing)}): {named}")
        self.agents = sorted({edge.target for _, edge in missing if edge.label == "Agent"})


def write_agents(graph: Graph, agents: Sequence[Mapping[str, Any]]) -> None:
    if agents:
        nodes = [{"id": agent["id"], "kind": agent["kind"]} for agent in agents]
        graph.change(_WRITE_AGENTS, rows=sorted(nodes, key=lambda agent: agent["id"]))


def write_messages(graph: Graph, messages: Sequence[StoredMessage]) -> None:
    """Bring each message to this version, unless the graph has a later one."""
    by_id = {message.id: message for message in messages}

    def work(tx: Transaction) -> None:
        current = [by_id[id_] for (id_,) in rows(tx, _WRITE_MESSAGES, rows=[node(m) for m in messages])]
        wanted = {message.id: edges.of_message(message) for message in current}
        assert_edges(tx, wanted, {message.id: message.seq for message in current}, extracted=False)

    if messages:
        graph.write(work)


def assert_edges(
    tx: Transaction, wanted: Mapping[str, set[Edge]], seqs: Mapping[str, int], *, extracted: bool
) -> None:
    """Leave each message with every wanted edge exactly once and no other, or raise MissingEdges."""
    edges.merge(tx, wanted, seqs)
    differences = edges.compare(tx, wanted, extracted=extracted)
    if missing := [(source, edge) for source, found in differences.items() for edge in found.missing]:
        raise MissingEdges(missing)
    edges.delete(tx, {key: edge for found in differences.values() for key, edge in found.surplus.items()})


def node(message: StoredMessage) -> dict[str, Any]:
    """A Message node's properties. One without a version is a stub: the parent of a reply that came first."""
    return {
        "id": message.id,
        "seq": message.seq,
        "version": message.version,
        "sent_at": times.rfc3339(message.sent_at_ms),
        "sender": message.sender,
        "recipients": message.readers,
        "kind": message.kind,
        "priority": message.priority,
        "subject": message.subject or None,
        "task_state": message.task_state,
        "assignee": message.assignee,
        "retracted": message.retracted,
    }
