"""The graph and concept stages: from the journal's current state to Neo4j."""

import logging
import threading
from collections.abc import Collection, Iterable, Sequence
from typing import Final

from graph import audit, edges, extracted, projection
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
from workers import extraction, graph_audit, identities, ownership
from workers.views import Discrepancy, projecting, unsettled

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
        """Bound: one of `stored.pages` is held at a time, and `edges.transactions` bounds each write."""
        self.claim(through := batch[-1]["seq"])
        self._project({seq for event in batch for seq in events.messages_changed(event)}, through)

    def handle_concepts(self, batch: Sequence[Event]) -> None:
        """Bound: as for `handle`."""
        if seqs := {seq for event in batch for seq in events.texts_changed(event)}:
            self.claim()
            self._extract(seqs)

    def repair(self, seqs: Collection[int]) -> None:
        self._extract(seqs)
        self._project(seqs, max(seqs))

    def settled(self, messages: Sequence[StoredMessage]) -> list[StoredMessage]:
        # Agents are owed after a loss, and a journal may have no message that would bring them back.
        self._write_owed_agents()
        waiting = unsettled(self.journal, "graph", {message.version for message in messages})
        return [message for message in messages if message.version not in waiting]

    def faults(self, messages: Sequence[StoredMessage]) -> list[Discrepancy]:
        waiting = unsettled(self.journal, "concepts", {message.text_version for message in messages})
        found: list[audit.MessageFault] = []
        for some in edges.transactions(messages):
            wanted = _extracted_edges(message for message in some if message.text_version not in waiting)
            found += audit.faults(self.graph, some, wanted)
        return [Discrepancy(kind, what, m.id, m.seq) for m, kind, what in found]

    def extras(self, cursor: str | None) -> tuple[list[Discrepancy], str | None]:
        return graph_audit.extras(self.journal, self.graph, cursor)

    def _project(self, seqs: Collection[int], through_seq: int) -> None:
        # Registrations may still be in another worker's batch, so whoever needs them first writes them.
        self._write_owed_agents()
        # A batch that changes no message still moves the view on.
        for messages in stored.pages(self.journal, seqs, full=False) if seqs else [[]]:
            with projecting(self.journal, self.name, messages, through_seq=through_seq):
                self._write_messages(messages)

    def _write_owed_agents(self) -> None:
        for agents in identities.scan(self.journal, owed=True):
            with projecting(self.journal, self.name, agents=[agent["id"] for agent in agents]), self._writing:
                projection.write_agents(self.graph, agents)

    def _write_messages(self, messages: Sequence[StoredMessage]) -> None:
        # A topic's name is part of the text, so it must not wait for the concept stage.
        self._extract([message.seq for message in messages if message.retracted])
        with self._writing:
            if any(message.sender == SYSTEM for message in messages):
                self._write_agents([SYSTEM])
            for some in edges.transactions(messages):
                try:
                    projection.write_messages(self.graph, some)
                except projection.MissingEdges as error:
                    log.error("edge_assertion_failed %s", error.detail)
                    self.journal.run(scripts.add_to_counter(name="edge_assertion_failures", by=1))
                    self._write_agents(error.agents)
                    projection.write_messages(self.graph, some)

    def _write_agents(self, names: Sequence[str]) -> None:
        for agents in identities.named(self.journal, names):
            projection.write_agents(self.graph, agents)

    def _extract(self, seqs: Collection[int]) -> None:
        for messages in stored.pages(self.journal, seqs, full=True):
            wanted = _extracted_edges(messages)
            with self._writing:
                for some in edges.transactions(messages):
                    extracted.write(self.graph, some, wanted)


def _extracted_edges(messages: Iterable[StoredMessage]) -> dict[str, set[Edge]]:
    return {
        message.id: extracted.edges_of(
            message, extraction.extract(message.subject, message.body, notice=bool(message.notice))
        )
        for message in messages
    }
