"""Prometheus metrics. Ack latency is this producer's own; the rest is the stores', and the same on all."""

from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from postroom.core.database.asynchronous import AsyncDatabase
from postroom.core.errors import PostroomError
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.journal.script import Script
from postroom.core.mailbox.scripts import send_in_thread, send_message
from postroom.core.pipeline.queues import STAGES
from postroom.core.pipeline.scripts import Progress, read_progress
from producer import old_mail

_own = CollectorRegistry()
_ack_seconds = Histogram(
    "postroom_ack_seconds",
    "From a parsed send to its confirmed fsync",
    buckets=(0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
    registry=_own,
)
# Well within a scrape's usual timeout.
_DATABASE_SECONDS = 1
_COUNTERS = {
    "edge_assertion_failures": "Graph transactions rolled back for a missing edge",
    "sweep_repairs": "Faults in the views that the sweep has repaired",
}


@dataclass(frozen=True)
class _Snapshot:
    """Values read from the journal. A Counter made for each scrape would claim to have been created just then."""

    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def observe(script: Script[..., Any], seconds: float) -> None:
    """The journal calls this for each change that it has confirmed."""
    if script is send_message or script is send_in_thread:
        _ack_seconds.observe(seconds)


async def exposition(journal: AsyncJournal, database: AsyncDatabase | None) -> bytes:
    progress = (await journal.read(read_progress(stages=STAGES))).result
    shared: list[Metric] = []
    for name, meaning, value_of in (
        ("stage_lag", "Events that a stage has not finished", itemgetter("lag")),
        ("stage_oldest_seconds", "The age of the oldest of them", lambda stage: stage["oldest_ms"] / 1000),
        ("dead_letters", "Events that a stage has parked", itemgetter("dead")),
    ):
        gauge = GaugeMetricFamily(f"postroom_{name}", meaning, labels=["stage"])
        for stage in STAGES:
            gauge.add_metric([stage], value_of(progress["stages"][stage]))
        shared.append(gauge)
    index = progress["stages"]["index"]
    for name, meaning, value in (
        ("keywords_owed", "Messages that cannot be found by their words yet", index["owed"]),
        (
            "vectors_owed",
            "Messages that cannot be found by meaning yet",
            index["owed"] + index["unembedded"] + index["failed"],
        ),
        ("journal_seq", "The last event", progress["seq"]),
        ("journal_used_bytes", "The journal's memory", progress["used"]),
        ("journal_max_bytes", "Its limit, or 0", progress["limit"]),
        ("failing_webhooks", "Webhooks that have failed five times running", progress["failing"]),
        *(await _where_mail_lies(progress, database) if database else ()),
    ):
        shared.append(GaugeMetricFamily(f"postroom_{name}", meaning, value))
    for name, meaning in _COUNTERS.items():
        shared.append(
            CounterMetricFamily(f"postroom_{name}", meaning, int(progress["counters"].get(name, 0)))
        )
    return generate_latest(_own) + generate_latest(_Snapshot(shared))


async def _where_mail_lies(progress: Progress, database: AsyncDatabase) -> list[tuple[str, str, int]]:
    """The journal has the counts, so only the size is missing while the database does not answer."""
    gauges = [
        ("journal_messages", "Messages in Redis", progress["messages"]),
        ("database_messages", "Messages that have moved to the database", progress["moved_messages"]),
        ("database_moved_through", "The last event that has moved to it", progress["moved_through"]),
    ]
    with suppress(PostroomError):
        _, used_bytes = await old_mail.measure(database, _DATABASE_SECONDS)
        gauges.append(("database_used_bytes", "The database's size", used_bytes))
    return gauges
