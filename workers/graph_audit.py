"""The scan of the graph for what belongs to no message, and for agents that it has lost."""

import functools
from collections.abc import Iterator

from graph import audit, projection, schema
from graph.store import Graph
from postroom.core.journal.blocking import Journal
from postroom.core.mailbox.scripts import find_seqs
from postroom.core.pipeline.scripts import Identity
from workers import identities
from workers.views import Discrepancy

_PAGE = 1000


def extras(journal: Journal, graph: Graph, cursor: str | None) -> tuple[list[Discrepancy], str | None]:
    """The cursor is a label and the last id seen of it.

    Bound: 1,000 nodes, and on the first page up to 1,000 more with no id. The roster is compared in pages.
    """
    label, _, after = (cursor or schema.LABELS[0]).partition(" ")
    nodes = audit.scan(graph, label, after, _PAGE)
    faults = [*(() if cursor else _lost_agents(journal, graph)), *_extra(journal, graph, label, nodes)]
    if len(nodes) >= _PAGE and isinstance(nodes[-1].id, str) and nodes[-1].id:
        return faults, f"{label} {nodes[-1].id}"
    following = schema.LABELS[schema.LABELS.index(label) + 1 :]
    return faults, following[0] if following else None


def _lost_agents(journal: Journal, graph: Graph) -> Iterator[Discrepancy]:
    absent: dict[str, Identity] = {}
    for agents in identities.scan(journal, owed=False):
        given = {agent["id"]: agent for agent in agents if not agent["owed"]}
        absent |= {name: given[name] for name in audit.absent_agents(graph, list(given))}
    for name in sorted(absent):
        repair = functools.partial(projection.write_agents, graph, [absent[name]])
        yield Discrepancy("missing", f"the Agent node {name!a}", repair=repair)


def _extra(journal: Journal, graph: Graph, label: str, nodes: list[audit.Node]) -> Iterator[Discrepancy]:
    ids = [str(node.id) for node in nodes]
    if label == "Message":
        known = {id_ for id_, seq in zip(ids, journal.run(find_seqs(ids=ids)), strict=True) if seq}
    elif label == "Agent":
        known = {agent["id"] for agents in identities.named(journal, ids) for agent in agents}
    else:
        known = {str(node.id) for node in nodes if node.has_incoming}
    for id_, node in zip(ids, nodes, strict=True):
        if id_ not in known:
            shared = label not in ("Message", "Agent")
            repair = functools.partial(audit.delete_node, graph, node.element_id, only_if_unused=shared)
            yield Discrepancy(
                "extra", f"the {label} node {id_!a}", id_ if label == "Message" else None, repair=repair
            )
        for element_id, edge_type, target in node.outgoing:
            repair = functools.partial(audit.delete_edge, graph, element_id)
            yield Discrepancy("extra", f"({label} {id_!a})-[:{edge_type}]->({target!a})", repair=repair)
