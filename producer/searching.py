"""Search. A worker ranks the mail, and the journal then checks access and gives the text."""

from postroom.core.mailbox import view_access
from postroom.core.mailbox.requests import SearchRequest
from postroom.core.mailbox.responses import Found, Hit, Message
from postroom.core.mailbox.tool_results import as_data, compact_all
from postroom.core.model import limits, times
from postroom.core.operation import Tool, Who, operation
from producer.services import ServiceCall
from search import chunks, documents, snippets


@operation(
    "POST /v1/search",
    who=Who.AGENT,
    tool=Tool(
        "query_messages",
        "Search mail by meaning and exact words, best first. Hits may be old or beside the point: check freshness "
        "and superseded_by, then use get_context and get_message. A search never proves absence.",
        read_only=True,
        show=lambda found: as_data({**found, "hits": compact_all(found["hits"])}),
    ),
)
async def search(call: ServiceCall, request: SearchRequest) -> Found:
    """Search the mail that you may read, by meaning and by words."""
    limits.check(call.settings, "max_query_chars", "The length of `query`", len(request.query))
    limits.check_label(call.settings, "thread", request.thread)
    limit = limits.page_size(call.settings, request.limit, default=10)
    clearance = await view_access.clearance(call, "index", sender=request.sender)
    ranked, reached = await call.services.search_queue.ask(
        documents.Query(
            text=request.query,
            scope=clearance.scope,
            limit=limit,
            sender=clearance.sender,
            thread=request.thread,
            since_ms=times.to_ms(request.since) if request.since else None,
            until_ms=times.to_ms(request.until) if request.until else None,
        )
    )
    allowed = await view_access.excerpts(call, {hit.seq: _bytes_of(hit) for hit in ranked})
    live = {seq: message for seq, message in allowed.items() if not message["retracted"]}
    hits = [_hit(request.query, live[hit.seq], hit) for hit in ranked if hit.seq in live]
    led = await _with_successors(call, request.query, hits)
    return {"hits": led[:limit], "complete": clearance.complete(reached)}


async def _with_successors(call: ServiceCall, query: str, hits: list[Hit]) -> list[Hit]:
    """Puts its newest successor above each hit that has one, with that hit's score if it was not higher already."""
    newest = await view_access.newest_successors(call, [hit["seq"] for hit in hits if "superseded_by" in hit])
    if not newest:
        return hits
    found = {hit["seq"]: hit for hit in hits}
    unfound = {seq: (0, chunks.MAX_BYTES) for seq in newest.values() if seq not in found}
    for seq, message in (await view_access.excerpts(call, unfound)).items():
        if not message["retracted"]:
            found[seq] = _hit(
                query, message, documents.Ranked(seq, 0, 0, len(message["body"][: chunks.MAX_BYTES]))
            )
    led: dict[int, Hit] = {}
    for hit in hits:
        if successor := found.get(newest.get(hit["seq"], 0)):
            led.setdefault(successor["seq"], {**successor, "score": hit["score"]})
        led.setdefault(hit["seq"], hit)
    return list(led.values())


def _bytes_of(ranked: documents.Ranked) -> tuple[int, int]:
    """The offset and length of a part of the body that has the hit's chunk. A character is four bytes at most."""
    if ranked.offset is None:
        return 0, 4 * min(max(ranked.end, 1), 2**30)
    return ranked.offset, chunks.MAX_BYTES


def _hit(query: str, message: Message, ranked: documents.Ranked) -> Hit:
    skipped = 0 if ranked.offset is None or "forward" in message else ranked.start
    snippet = snippets.snippet(query, message.pop("body"), ranked.start - skipped, ranked.end - skipped)
    return {**message, "score": ranked.score, "snippet": snippet}
