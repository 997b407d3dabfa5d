"""Context and topics. The graph finds the mail, and the journal then checks access and gives the text."""

from collections import Counter
from typing import Any

from graph import queries
from postroom.core.errors import InvalidRequest
from postroom.core.journal import steps
from postroom.core.mailbox import view_access
from postroom.core.mailbox.responses import Context, TopicMail, Topics
from postroom.core.mailbox.tool_results import as_data, compact_all
from postroom.core.model import limits
from postroom.core.model.fields import Label, MessageId, Request, Text
from postroom.core.model.paging import Paging
from postroom.core.operation import Tool, ToolResult, Who, operation
from postroom.core.work.scripts import find_dependencies
from producer.services import ServiceCall

_END = 2**62
_OF_TASKS = ("prerequisites", "dependents")


class _ToolRequest(Request):
    id: MessageId | None = None
    topic: Label = None


async def _context_or_topic(call: ServiceCall, request: _ToolRequest) -> ToolResult:
    if request.id and not request.topic:
        found = await get_context(call, request.id)
        lists: dict[str, Any] = {name: mail for name, mail in found.items() if name != "complete"}
        shown = {name: compact_all(mail) for name, mail in lists.items() if mail or name not in _OF_TASKS}
        return as_data({**shown, "complete": found["complete"]})
    if request.topic and not request.id:
        mail = await get_topic(call, request.topic, Paging(limit=20))
        return as_data({**mail, "messages": compact_all(mail["messages"])})
    raise InvalidRequest("Give either `id` or `topic`.")


_TOOL = Tool(
    "get_context",
    "What led to a message, its replies and related mail. Or the mail on a topic: a ticket, path or concept.",
    read_only=True,
    run=_context_or_topic,
)


@operation("GET /v1/messages/{id}/context", who=Who.AGENT, tool=_TOOL)
async def get_context(call: ServiceCall, id: MessageId) -> Context:
    """What led to a message, its replies, other mail on its topics, and a task's prerequisites and dependents."""
    clearance = await view_access.clearance(call, "graph", message_id=id)
    message_id, seq = clearance.id or id, clearance.seq or 0
    # The journal keeps a message's replies in order. The graph would have to read them all to find the first.
    replies = await view_access.oldest_replies(call, seq, queries.SHOWN)
    found, reached = await call.services.graph.ask(
        lambda graph: queries.context(graph, clearance.scope, message_id, shown={seq, *replies})
    )
    tasks = (await steps.run_whole(call.read, find_dependencies(seq=seq, most=queries.SHOWN))).result
    mail = await view_access.by_seq(
        call, [seq, *found.ancestors, *replies, *found.related, *tasks["prerequisites"], *tasks["dependents"]]
    )
    # The graph may not have heard of a retraction yet, and a topic's name is part of the text.
    live = {seq for seq, message in mail.items() if not message["retracted"]}
    return {
        "ancestors": [mail[each] for each in found.ancestors if each in mail],
        "replies": [mail[each] for each in replies if each in mail],
        "related": [
            {**mail[each], "why": [{"kind": kind, "name": name} for kind, name in why]}
            for each, why in found.related.items()
            if {seq, each} <= live
        ],
        "prerequisites": [mail[each] for each in tasks["prerequisites"] if each in mail],
        "dependents": [mail[each] for each in tasks["dependents"] if each in mail],
        "complete": clearance.complete(reached),
    }


@operation("GET /v1/topics", who=Who.AGENT)
async def list_topics(call: ServiceCall, paging: Paging) -> Topics:
    """The concepts and tickets of the mail that you may read, the most discussed first."""
    skip, limit = int(paging.cursor or 0), limits.page_size(call.settings, paging.limit, default=50)
    clearance = await view_access.clearance(call, "graph")
    newest = await view_access.newest(call, call.settings.max_scan)
    (page, total), reached = await call.services.graph.ask(
        lambda graph: queries.topics(graph, clearance.scope, newest, skip=min(skip, 10**9), limit=limit)
    )
    return {
        "topics": [{"name": name, "kind": kind, "count": count} for name, kind, count in page],
        "total": total,
        "total_exact": len(newest) < call.settings.max_scan,
        "next_cursor": str(skip + limit) if skip + limit < total else None,
        "complete": clearance.complete(reached),
    }


@operation("GET /v1/topics/{name:path}", who=Who.AGENT)
async def get_topic(call: ServiceCall, name: Text, paging: Paging) -> TopicMail:
    """The mail on a ticket, file or concept, newest first, and who wrote it. Write `#` as `%23`."""
    limits.check(call.settings, "max_query_chars", "The length of the topic's name", len(name))
    limit, scan = limits.page_size(call.settings, paging.limit, default=50), call.settings.max_scan
    clearance = await view_access.clearance(call, "graph")

    async def mentions(before: int, most: int) -> tuple[list[tuple[int, str]], int]:
        return await call.services.graph.ask(
            lambda graph: queries.mentions(graph, clearance.scope, name, before=before, limit=most)
        )

    every, reached = await mentions(_END, max(scan, limit + 1))
    page = (await mentions(int(paging.cursor), limit + 1))[0] if paging.cursor else every
    mail = await view_access.by_seq(call, [seq for seq, _ in page[:limit]])
    return {
        "name": name,
        "messages": [message for message in mail.values() if not message["retracted"]],
        "agents": clearance.naming.all(
            sender for sender, _ in Counter(sender for _, sender in every).most_common()
        ),
        "total": len(every),
        "total_exact": len(every) < scan,
        "next_cursor": str(page[limit - 1][0]) if len(page) > limit else None,
        "complete": clearance.complete(reached),
    }
