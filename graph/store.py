"""The connection to Neo4j, and the graph's checkpoint."""

import threading
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

import neo4j
from neo4j.exceptions import ClientError

from graph import schema
from graph.failures import translated
from postroom.core.config.settings import Settings
from postroom.core.pipeline.checkpoints import Checkpoint

T = TypeVar("T")
Transaction = neo4j.ManagedTransaction

# The seq and its checksum are one property, since a read of two could fall on both sides of a write.
_READ_CHECKPOINT = "MATCH (s:Postroom {id: 'stamp'}) RETURN s.journal_id, s.format, split(s.reached, ':')"
_SET_CHECKPOINT = """
MERGE (s:Postroom {id: 'stamp'}) ON CREATE SET s.journal_id = $journal_id, s.reached = '0:'
SET s.format = $format
SET s.lock = true REMOVE s.lock
WITH s WHERE toInteger(split(s.reached, ':')[0]) < $seq
SET s.reached = toString($seq) + ':' + $sum
"""
_ANY_MESSAGE = "MATCH (m:Message) RETURN coalesce(toString(m.id), '') LIMIT 1"
_DROP_EDGES = "MATCH (:Message)-[r]->() WITH r LIMIT $most DELETE r RETURN count(*)"
_DROP_NODES = "MATCH (n:{label}) WITH n LIMIT $most DETACH DELETE n RETURN count(*)"


def rows(tx: Transaction, query: str, **parameters: Any) -> list[list[Any]]:
    return tx.run(query, parameters).values()


class Graph:
    """Thread-safe. It connects at first use, and raises what `failures.py` says."""

    def __init__(self, settings: Settings) -> None:
        self._driver = neo4j.GraphDatabase.driver(
            settings.require("neo4j_url"),
            auth=(settings.neo4j_user, settings.require("neo4j_password")),
            connection_timeout=3,
            connection_acquisition_timeout=5,
            # Long enough to get past a deadlock between writers. Outages are the relay's to retry.
            max_transaction_retry_time=2,
            initial_retry_delay=0.02,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
        )
        self._has_schema = False
        self._making_schema = threading.Lock()

    def write(self, work: Callable[[Transaction], T]) -> T:
        with translated(writing=True), self._driver.session() as session:
            return session.execute_write(work)

    def read(self, query: str, **parameters: Any) -> list[list[Any]]:
        # A transaction function would retry a stopped server, and a caller is waiting for the answer.
        with translated(writing=False), self._driver.session() as session:
            return session.run(query, parameters).values()

    def change(self, query: str, **parameters: Any) -> list[list[Any]]:
        return self.write(lambda tx: rows(tx, query, **parameters))

    def checkpoint(self) -> Checkpoint | None:
        found = self.read(_READ_CHECKPOINT)
        self._has_schema = self._has_schema and bool(found)
        for journal_id, format_, (seq, checksum) in found:
            return Checkpoint(journal_id, format_, int(seq), checksum)
        return None

    def set_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Gives the graph its first checkpoint, or advances it. Call it only on this journal's graph."""
        with self._making_schema:
            if not self._has_schema:
                for statement in schema.STATEMENTS:
                    self._create(statement)
                self.read("CALL db.awaitIndexes(60)")
                self._has_schema = True
        self.change(_SET_CHECKPOINT, **asdict(checkpoint))

    def any_message_id(self) -> str | None:
        found = self.read(_ANY_MESSAGE)
        return found[0][0] if found else None

    def drop(self) -> None:
        """Delete all that Postroom wrote, in batches that fit in memory, and the checkpoint last."""
        nodes = (_DROP_NODES.format(label=label) for label in (*schema.LABELS, schema.CHECKPOINT_LABEL))
        # Fewer nodes than edges, since a message's node lists its recipients.
        for query, most in ((_DROP_EDGES, 5000), *((query, 200) for query in nodes)):
            while self.change(query, most=most)[0][0] == most:
                pass

    def close(self) -> None:
        self._driver.close()

    def _create(self, statement: str) -> None:
        try:
            self.change(statement)
        except ClientError as error:
            # IF NOT EXISTS does not cover another worker that makes the same index at the same moment.
            if not (error.code or "").endswith("AlreadyExists"):
                raise
