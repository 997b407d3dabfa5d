"""The edges that a message must have, how they are written, and how they are read back."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from graph import schema, spellings
from graph.spellings import Spelling
from graph.store import Transaction, rows
from postroom.core.mailbox.stored import StoredMessage
from postroom.core.model import names

# A transaction must fit in Neo4j's memory.
TRANSACTION_EDGES = 5000


class Edge(NamedTuple):
    type: str
    label: str
    target: str
    # A DELIVERED_TO edge has the delivery's state.
    state: str | None = None
    extracted: bool = False
    # An edge to a topic has its spelling's form, name, key and project.
    filed: tuple[str | None, ...] = (None,) * 4

    def describe(self, source: str) -> str:
        state = f" {{state: {self.state}}}" if self.state else ""
        return f"({source})-[:{self.type}{state}]->({self.label} {self.target!a})"


@dataclass(frozen=True, slots=True)
class Difference:
    """What a message's edges lack, and the surplus ones by their element id. A second copy is surplus."""

    missing: list[Edge]
    surplus: dict[str, Edge]


_READ_BACK = """
UNWIND $ids AS id
MATCH (m:Message {id: id})-[r]->(t) WHERE coalesce(r.extracted, false) = $extracted
RETURN id, collect([elementId(r), type(r), labels(t)[0], t.id, r.state, r.form, r.topic, r.key, r.project])
"""
_DELETE = """
UNWIND $ids AS id
MATCH ()-[r]->() WHERE elementId(r) = id
DELETE r
"""
# A topic's name is mail text, so it goes with its last message. The lock makes a writer of a new edge wait.
_DELETE_UNUSED = """
UNWIND $ids AS id
MATCH (t:{label} {{id: id}}) SET t.lock = true REMOVE t.lock
WITH t WHERE NOT EXISTS {{ (t)--() }}
DELETE t
"""


def of_message(message: StoredMessage) -> set[Edge]:
    return set(_edges(message))


def transactions(messages: Sequence[StoredMessage]) -> Iterator[Sequence[StoredMessage]]:
    """The messages in runs of at most TRANSACTION_EDGES edges of their own. One that has more goes alone."""
    start = count = 0
    for end, message in enumerate(messages):
        lists = (message.to, message.cc, message.states, message.sessions, message.concepts, message.tickets)
        most = 6 + len(message.depends_on) + sum(map(len, lists))
        if count and count + most > TRANSACTION_EDGES:
            yield messages[start:end]
            start, count = end, 0
        count += most
    if messages:
        yield messages[start:]


def tags(message: StoredMessage) -> Iterator[Edge]:
    """A tag's node has the tag as it was given, whatever its spelling is read as."""
    for concept in map(names.concept_id, message.concepts):
        yield topic_edge(message, "Concept", concept, spellings.read(concept), extracted=False)
    for ticket in map(names.ticket_id, message.tickets):
        yield topic_edge(message, "Ticket", ticket, spellings.read_ticket(ticket), extracted=False)


def topic_edge(
    message: StoredMessage, label: str, target: str, spelling: Spelling, *, extracted: bool
) -> Edge:
    form, name, project = spelling.within(_project_of(message))
    filed = (form, name, None if spelling.key == name else spelling.key, project)
    return Edge(schema.TOPIC_EDGES[label], label, target, extracted=extracted, filed=filed)


def _project_of(message: StoredMessage) -> str:
    """Its sender's. But people are in the default project, and mean the project that they write to."""
    own, addressed = names.project_of(message.sender), set(map(names.project_of, message.to))
    return addressed.pop() if own == names.DEFAULT_PROJECT and len(addressed) == 1 else own


def _edges(message: StoredMessage) -> Iterator[Edge]:
    yield Edge("SENT_BY", "Agent", message.sender)
    yield from (Edge("SENT_TO", _label_of(address), address) for address in message.to)
    yield from (Edge("CC_TO", _label_of(address), address) for address in message.cc)
    yield from (Edge("DELIVERED_TO", "Agent", name, state) for name, state in message.states.items())
    yield Edge("PART_OF_THREAD", "Thread", message.thread)
    if message.in_reply_to:
        yield Edge("IN_REPLY_TO", "Message", message.in_reply_to)
    if message.forward:
        yield Edge("FORWARDS", "Message", message.forward)
    if message.supersedes:
        yield Edge("SUPERSEDES", "Message", message.supersedes)
    yield from (Edge("DEPENDS_ON", "Message", task) for task in message.depends_on)
    if message.session:
        yield Edge("ORIGINATES_IN", "Session", message.session)
    yield from (Edge("RELATED_SESSION", "Session", session) for session in message.sessions)
    yield from tags(message)


def _label_of(address: str) -> str:
    return "Broadcast" if names.is_broadcast(address) else "Group" if names.is_group(address) else "Agent"


def _merge_query(edge_type: str, label: str) -> str:
    # A message never invents an agent. If one is gone, MATCH quietly makes no edge, and the read-back sees it.
    find = "MATCH" if label == "Agent" else "MERGE"
    properties = ""
    if edge_type == "DELIVERED_TO":
        properties = "SET r.state = row.state"
    elif label in schema.TOPIC_EDGES:
        properties = """
        SET r.seq = row.seq, r.extracted = row.extracted,
          r.form = row.filed[0], r.topic = row.filed[1], r.key = row.filed[2], r.project = row.filed[3]
        """
    return f"""
    UNWIND $rows AS row
    MATCH (m:Message {{id: row.id}})
    {find} (t:{label} {{id: row.target}})
    MERGE (m)-[r:{edge_type}]->(t) {properties}
    """


def merge(tx: Transaction, wanted: Mapping[str, set[Edge]], seqs: Mapping[str, int]) -> None:
    grouped: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for source, edges in wanted.items():
        for edge in edges:
            row = {"id": source, "seq": seqs[source], "target": edge.target, "filed": edge.filed}
            grouped[edge.type, edge.label].append(row | {"state": edge.state, "extracted": edge.extracted})
    # Writers that take their locks in one order deadlock less.
    for (edge_type, label), group in sorted(grouped.items()):
        rows(tx, _merge_query(edge_type, label), rows=sorted(group, key=lambda row: row["target"]))


def compare(tx: Transaction, wanted: Mapping[str, set[Edge]], *, extracted: bool) -> dict[str, Difference]:
    """The messages whose extracted edges, or whose other edges, are not exactly those wanted."""
    stored = {row[0]: row[1] for row in rows(tx, _READ_BACK, ids=list(wanted), extracted=extracted)}
    differences = {}
    for source, edges in wanted.items():
        missing, surplus = set(edges), {}
        for element_id, edge_type, label, target, *rest in stored.get(source, ()):
            state, *filed = (None if value is None else str(value) for value in rest)
            edge = Edge(edge_type, label, str(target), state, extracted, tuple(filed))
            if edge in missing:
                missing.remove(edge)
            else:
                surplus[element_id] = edge
        if missing or surplus:
            differences[source] = Difference(sorted(missing), surplus)
    return differences


def delete(tx: Transaction, surplus: Mapping[str, Edge]) -> None:
    if surplus:
        rows(tx, _DELETE, ids=list(surplus))
    for label in schema.TOPIC_EDGES:
        if targets := sorted({edge.target for edge in surplus.values() if edge.label == label}):
            rows(tx, _DELETE_UNUSED.format(label=label), ids=targets)
