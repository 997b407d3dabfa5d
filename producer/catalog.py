"""Every operation that the producer serves. Each becomes a route, and those that declare a tool become tools."""

from typing import Any

from postroom.core.agents import operations as agents
from postroom.core.backup import operations as backup
from postroom.core.groups import operations as groups
from postroom.core.mailbox import operations as mailbox
from postroom.core.operation import Operation
from postroom.core.pipeline import operations as pipeline
from postroom.core.reservations import operations as reservations
from postroom.core.retention import operations as retention
from postroom.core.webhooks import operations as webhooks
from postroom.core.work import operations as work
from producer import graph_reads, searching, status, topic_reads
from producer.api import files, streams
from producer.console import credentials

# By the tag that they have in the OpenAPI document. Those of the producer itself need more than the journal.
OPERATIONS: dict[str, tuple[Operation[Any, ..., Any], ...]] = {
    "mail": (*mailbox.OPERATIONS, streams.events, searching.search),
    "attachments": (files.upload_attachment, files.download_attachment),
    "graph": (graph_reads.get_context, topic_reads.list_topics, topic_reads.get_topic),
    "work": work.OPERATIONS,
    "reservations": reservations.OPERATIONS,
    "agents": agents.OPERATIONS,
    "groups": groups.OPERATIONS,
    "webhooks": webhooks.OPERATIONS,
    "operations": (
        status.get_status,
        *pipeline.OPERATIONS,
        *backup.OPERATIONS,
        *retention.OPERATIONS,
        credentials.make_console_link,
    ),
}
