"""Search, topics, and the picture of a message's context."""

from starlette.responses import Response

from postroom.core.errors import InvalidRequest, TryLater
from postroom.core.mailbox.requests import SearchRequest
from postroom.core.model.fields import parse
from postroom.core.model.paging import Paging
from producer import graph_reads, searching, topic_reads
from producer.console import drawing
from producer.console.mail import message_id, whole_message
from producer.console.visits import Visit, page


@page("/search")
async def search(visit: Visit) -> Response:
    values = {"found": None, "topics": None, "error": None}
    try:
        if "q" in visit.query:
            asked = parse(
                SearchRequest, {"query": visit.query["q"], "from": visit.query.get("from"), "limit": 20}
            )
            found = await searching.search(visit.call, asked)
            return visit.show("search.html", 200, **values | {"found": found})
        topics = await topic_reads.list_topics(visit.call, Paging(limit=40))
        return visit.show("search.html", 200, **values | {"topics": topics})
    except (InvalidRequest, TryLater) as error:
        # Without a query only the list of topics is lost, and a search may still work.
        failed = "q" in visit.query
        return visit.show(
            "search.html", error.status if failed else 200, **values | {"error": failed and error}
        )


@page("/topic")
async def topic(visit: Visit) -> Response:
    name, paging = visit.query.get("name", ""), parse(Paging, {"cursor": visit.query.get("cursor")})
    return visit.show(
        "topic.html",
        page=await topic_reads.get_topic(visit.call, name, paging),
    )


@page("/mail/{id}/context")
async def context(visit: Visit) -> Response:
    message = await whole_message(visit, message_id(visit))
    found = await graph_reads.get_context(visit.call, message["id"])
    return visit.show("context.html", message=message, context=found, picture=drawing.context(message, found))
