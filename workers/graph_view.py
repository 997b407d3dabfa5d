"""The graph and concept stages: from the journal's current state to Neo4j."""

import logging
import threading
from collections.abc import Collection, Iterable, Sequence
from typing import Final

from graph import audit, extracted, projection
from graph.edges import Edge
from graph.store import Graph
from postroom.core.errors import WrongJournal
from postroom.core.journal import events
from postroom.core.journal.blocking import Journal
from postroom.core.journal.events import Event
from postroom.core.mailbox import stored
from postroom.core.mailbox.scripts import find_seqs
from postroom.core.mailbox.stored import StoredMessage
from postroom.core.model.names import SYSTEM
from postroom.core.pipeline import scripts
from postroom.core.pipeline.checkpoints import Checkpoint
from workers import extraction, graph_audit, ownership
from workers.views import Discrepancy, unsettled

log = logging.getLogger("postroom.graph")


class GraphView:
    name: Final = "graph"
    repair_batch = 100

    def __init__(self, journal: Journal, graph: Graph) -> None:
        self.journal = journal
        self.graph = graph
        # Batches collide on shared nodes, so a process writes one while it reads the next.
        self._writing = threading.Lock()

    def checkpoint(self) -> Checkpoint | None:
        checkpoint = self.graph.checkpoint()
        stray = None if checkpoint else self.graph.any_message_id()
        if stray is not None and not self.journal.run(find_seqs(ids=[stray]))[0]:
            raise WrongJournal(
                f"Journal mismatch: the graph has no checkpoint, and holds messages that journal {self.journal.id} "
                f"does not. Nothing was changed. {ownership.rebuild_hint(self.name)}"
            )
        return checkpoint

    def set_checkpoint(self, checkpoint: Checkpoint) -> None:
        self.graph.set_checkpoint(checkpoint)

    def claim(self, through_seq: int = 0) -> None:
        ownership.claim(self.journal, self.name, self, through_seq=through_seq)

    def drop(self) -> None:
        self.graph.drop()

    def handle(self, batch: Sequence[Event]) -> None:
        self.claim(through := batch[-1]["seq"])
        self._project({seq for event in batch for seq in events.messages_changed(event)}, through)

    def handle_concepts(self, batch: Sequence[Event]) -> None:
        if seqs := {seq for event in batch for seq in events.texts_changed(event)}:
            self.claim()
            self._extract(seqs)

    def repair(self, seqs: Collection[int]) -> None:
        self._extract(seqs)
        self._project(seqs, max(seqs))

    def settled(self, messages: Sequence[StoredMessage]) -> list[StoredMessage]:
        # Agents are owed after a loss, and a journal may have no message that would bring them back.
        self._project((), None)
        waiting = unsettled(self.journal, "graph", {message.version for message in messages})
        return [message for message in messages if message.version not in waiting]

    def faults(self, messages: Sequence[StoredMessage]) -> list[Discrepancy]:
        waiting = unsettled(self.journal, "concepts", {message.text_version for message in messages})
        wanted = _extracted_edges(message for message in messages if message.text_version not in waiting)
        return [
            Discrepancy(kind, what, m.id, m.seq)
            for m, kind, what in audit.faults(self.graph, messages, wanted)
        ]

    def extras(self, cursor: str | None) -> tuple[list[Discrepancy], str | None]:
        return graph_audit.extras(self.journal, self.graph, cursor)

    def _project(self, seqs: Collection[int], through_seq: int | None) -> None:
        # One event can change thousands of deliveries, and a transaction must fit in Neo4j's memory.
        for some in _pages(seqs, 200):
            self._project_page(some, through_seq)

    def _project_page(self, seqs: Sequence[int], through_seq: int | None) -> None:
        messages = stored.load(self.journal, seqs, full=False)
        # A topic's name is part of the text, so it must not wait for the concept stage.
        if retracted := [message.seq for message in messages if message.retracted]:
            self._extract(retracted)
        # Registrations may still be in another worker's batch, so whoever needs them first writes them.
        agents = self._agents([SYSTEM] * any(message.sender == SYSTEM for message in messages))
        with self._writing:
            projection.write_agents(self.graph, agents)
            try:
                projection.write_messages(self.graph, messages)
            except projection.MissingEdges as error:
                log.error("edge_assertion_failed %s", error.detail)
                self.journal.run(scripts.add_to_counter(name="edge_assertion_failures", by=1))
                projection.write_agents(self.graph, self._agents(error.agents))
                projection.write_messages(self.graph, messages)
        names = [agent["id"] for agent in agents]
        self.journal.run(scripts.note_projected(view=self.name, seqs=seqs, agents=names, through=through_seq))

    def _agents(self, names: Sequence[str]) -> list[dict[str, str]]:
        """These agents, and all that the graph has not been given yet."""
        return list(self.journal.run(scripts.list_identities(names=names)))

    def _extract(self, seqs: Collection[int]) -> None:
        messages = stored.load(self.journal, seqs, full=True)
        wanted = _extracted_edges(messages)
        with self._writing:
            extracted.write(self.graph, messages, wanted)


def _pages(seqs: Collection[int], size: int) -> list[list[int]]:
    """At least one page, even if it is empty."""
    ordered = sorted(seqs)
    return [ordered[start : start + size] for start in range(0, len(ordered) or 1, size)]


def _extracted_edges(messages: Iterable[StoredMessage]) -> dict[str, set[Edge]]:
    found = ((message, extraction.extract(message.subject, message.body)) for message in messages)
    return {
        message.id: extracted.edges_of(message, topics.concepts, topics.tickets) for message, topics in found
    }
