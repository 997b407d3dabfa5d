"""Topics. The graph finds the mail, and the journal then checks access and gives the text."""

import asyncio
from collections import Counter

from graph import topic_mail
from postroom.core.errors import SetupError, TryLater
from postroom.core.mailbox import view_access
from postroom.core.mailbox.requests import SearchRequest
from postroom.core.mailbox.responses import Hit, TopicMail, Topics
from postroom.core.model import limits
from postroom.core.model.fields import Text, parse
from postroom.core.model.paging import Paging
from postroom.core.operation import Who, operation
from producer import searching
from producer.services import ServiceCall

_MOST_NAMED = 20
# The graph has answered by then, so a search that hangs is not waited for to its end.
_SEARCH_SECONDS = 10
# Where the graph has mail to show, and search only adds to it.
_ADDING_SECONDS = 2


@operation("GET /v1/topics", who=Who.AGENT)
async def list_topics(call: ServiceCall, paging: Paging) -> Topics:
    """The concepts and tickets of the mail that you may read, the most discussed first."""
    skip, limit = int(paging.cursor or 0), limits.page_size(call.settings, paging.limit, default=50)
    clearance = await view_access.clearance(call, "graph")
    newest = await view_access.newest(call, call.settings.max_scan)
    found, reached = await call.services.graph.ask(
        lambda graph: topic_mail.counted(graph, clearance.scope, newest)
    )
    return {
        "topics": [
            {"name": name, "kind": kind, "count": count} for name, kind, count in found[skip:][:limit]
        ],
        "total": len(found),
        "total_exact": len(newest) < call.settings.max_scan,
        "next_cursor": str(skip + limit) if skip + limit < len(found) else None,
        "complete": clearance.complete(reached),
    }


@operation("GET /v1/topics/{name:path}", who=Who.AGENT)
async def get_topic(call: ServiceCall, name: Text, paging: Paging) -> TopicMail:
    """The mail on a ticket, file or concept, newest first, and who wrote it. Write `#` as `%23`."""
    limits.check(call.settings, "max_query_chars", "The length of the topic's name", len(name))
    limit, scan = limits.page_size(call.settings, paging.limit, default=50), call.settings.max_scan
    before = int(paging.cursor) if paging.cursor else None
    clearance = await view_access.clearance(call, "graph")
    found, reached = await call.services.graph.ask(
        lambda graph: topic_mail.answer(
            graph, clearance.scope, name, scan=scan, before=before, limit=limit + 1
        )
    )
    every = {seq: clearance.naming(sender) for seq, sender in found.newest}
    page, exact, complete = [seq for seq, _ in found.page], len(every) < scan, clearance.complete(reached)
    searched = not every and bool(name.strip())
    if searched or found.only_words:
        results, searchable = await _search(call, name, _SEARCH_SECONDS if searched else _ADDING_SECONDS)
        hits = {hit["seq"]: hit["from"] for hit in results if hit["words"] == "all"}
        every = dict(sorted((hits | every).items(), reverse=True))
        page = sorted({*page, *(seq for seq in hits if before is None or seq < before)}, reverse=True)
        # A full list of hits may have left out mail that has the words.
        exact = exact and (not hits or len(results) < call.settings.max_page)
        if searched:
            complete = complete and searchable
        else:
            exact = exact and searchable
    mail = await view_access.by_seq(call, page[:limit])
    return {
        "name": name,
        "messages": [message for message in mail.values() if not message["retracted"]],
        "agents": [sender for sender, _ in Counter(every.values()).most_common()],
        "found_by": "search" if searched else "both" if len(every) > len(found.newest) else "topic",
        "topics": found.topics[:_MOST_NAMED],
        "others": found.others[:_MOST_NAMED],
        "total": len(every),
        "total_exact": exact,
        "next_cursor": str(page[limit - 1]) if len(page) > limit else None,
        "complete": complete,
    }


async def _search(call: ServiceCall, name: str, seconds: float) -> tuple[list[Hit], bool]:
    """The hits, and whether all the caller's mail could be searched by its words."""
    request = parse(SearchRequest, {"query": name, "limit": call.settings.max_page})
    try:
        async with asyncio.timeout(seconds):
            found = await searching.search(call, request)
    except (TryLater, SetupError, TimeoutError):
        return [], False
    return found["hits"], found["keywords_complete"]
