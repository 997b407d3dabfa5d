"""Search, topics, and the picture of a message's context."""

import asyncio
import re

from starlette.responses import Response

from postroom.core.errors import InvalidRequest, TryLater
from postroom.core.mailbox.requests import SearchRequest
from postroom.core.model.fields import parse
from postroom.core.model.paging import Paging
from producer import graph_reads, searching, topic_reads
from producer.console import drawing
from producer.console.mail_actions import whole_message
from producer.console.visits import Visit, page

_FILTERS = ("from", "kind", "group")
_PROJECT = re.compile(r"@[\w.-]+\Z")


@page("/search")
async def search(visit: Visit) -> Response:
    """The topics are a page of their own, which this one loads, so that the box never waits for the graph."""
    found = None
    if "q" in visit.query:
        asked = {name: visit.query.get(name) for name in _FILTERS} | {"query": visit.query["q"], "limit": 20}
        try:
            found = await searching.search(visit.call, parse(SearchRequest, asked))
        except (InvalidRequest, TryLater) as error:
            visit.error = error
    return visit.show("search.html", found=found)


@page("/topics")
async def topics(visit: Visit) -> Response:
    return visit.show("topics.html", topics=await topic_reads.list_topics(visit.call, Paging(limit=40)))


@page("/topic")
async def topic(visit: Visit) -> Response:
    name, paging = visit.query.get("name", ""), parse(Paging, {"cursor": visit.query.get("cursor")})
    found = await topic_reads.get_topic(visit.call, name, paging)
    written = [name, *(f"{one['subject']} {one.get('preview', '')}" for one in found["messages"])]
    shown = (found["name"], *found["topics"], *found["others"])
    return visit.show("topic.html", page=found, spelling={one: _as_written(one, written) for one in shown})


@page("/mail/{id}/context")
async def context(visit: Visit) -> Response:
    message = await whole_message(visit, visit.request.path_params["id"])
    found = await graph_reads.get_context(visit.call, message["id"])
    drawn = await asyncio.gather(*(whole_message(visit, one["id"]) for one in drawing.mail_drawn(found)))
    texts = [" ".join([one["subject"], one["body"], *one["concepts"]]) for one in (message, *drawn)]
    names = {
        topic["name"]
        for topic in (*found["topics"], *(why for one in found["related"] for why in one["why"]))
    }
    spelling = await asyncio.to_thread(lambda: {name: _as_written(name, texts) for name in names})
    return visit.show(
        "context.html",
        message=message,
        context=found,
        spelling=spelling,
        picture=drawing.context(message, found, spelling),
    )


def _as_written(topic: str, texts: list[str]) -> str:
    """The graph knows a topic in lower case. A path's case matters, so it is taken from mail that has it."""
    name = _PROJECT.sub("", topic)
    if not set(name) & set("/._"):
        return topic
    pattern = re.compile(re.escape(name), re.IGNORECASE)
    spellings = (found[0] for text in texts if (found := pattern.search(text)))
    return next((spelt for spelt in spellings if spelt != name), name) + topic[len(name) :]
