"""Search. A worker ranks the mail, and the journal then checks access and gives the text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from postroom.core.mailbox import view_access
from postroom.core.mailbox.requests import SearchRequest
from postroom.core.mailbox.responses import Found, Hit, Message
from postroom.core.mailbox.tool_results import as_data, compact_all
from postroom.core.model import limits, times
from postroom.core.operation import Tool, Who, operation
from producer import search_notes
from producer.services import ServiceCall
from search import chunks, snippets
from search.documents import Query, Ranked


def _for_a_model(found: Found) -> dict[str, Any]:
    """The note leads, and stands for the fields that it explains."""
    note = {"note": found["note"]} if found["note"] else {}
    hits = compact_all(found["hits"])
    return as_data({**note, "hits": hits, "words_found": found["words_found"], "complete": found["complete"]})


@operation(
    "POST /v1/search",
    who=Who.AGENT,
    tool=Tool(
        "query_messages",
        "Search mail by meaning and exact words, best first. Hits may be old or beside the point: check words, "
        "freshness and superseded_by, then use get_context and get_message. A search never proves absence.",
        read_only=True,
        show=_for_a_model,
    ),
)
async def search(call: ServiceCall, request: SearchRequest) -> Found:
    """Search the mail that you may read, by meaning and by words."""
    limits.check(call.settings, "max_query_chars", "The length of `query`", len(request.query))
    limits.check_label(call.settings, "thread", request.thread)
    limit = limits.page_size(call.settings, request.limit, default=10)
    clearance = await view_access.clearance(call, "index", sender=request.sender, group=request.group)
    query = Query(
        text=request.query,
        scope=clearance.scope,
        limit=limit,
        sender=clearance.sender,
        thread=request.thread,
        since_ms=times.to_ms(request.since) if request.since else None,
        until_ms=times.to_ms(request.until) if request.until else None,
        kind=request.kind,
        group=clearance.group,
    )
    answer, reached = await call.services.search_queue.ask(query)
    shown = (await _with_successors(call, query, await _readable(call, answer.hits)))[:limit]
    present = {word for ranked, _ in shown for word in ranked.words}
    found: Found = {
        "hits": [_hit(request.query, message, ranked, answer.words) for ranked, message in shown],
        "words_found": bool(present),
        "missing_words": [word for word in answer.words if word not in present],
        "complete": clearance.complete(reached),
        "keywords_complete": clearance.complete_but_for_vectors(reached),
        "keywords_only": answer.keywords_only,
        "note": None,
    }
    return {**found, "note": search_notes.note(found)}


async def _readable(call: ServiceCall, hits: Sequence[Ranked]) -> list[tuple[Ranked, Message]]:
    allowed = await view_access.excerpts(call, {hit.seq: _bytes_of(hit) for hit in hits})
    return [
        (hit, allowed[hit.seq]) for hit in hits if hit.seq in allowed and not allowed[hit.seq]["retracted"]
    ]


async def _with_successors(
    call: ServiceCall, query: Query, hits: list[tuple[Ranked, Message]]
) -> list[tuple[Ranked, Message]]:
    """Puts its newest successor above each hit that has one, with that hit's score if it was not higher already."""
    superseded = [ranked.seq for ranked, message in hits if "superseded_by" in message]
    newest = await view_access.newest_successors(call, superseded)
    found = {ranked.seq: (ranked, message) for ranked, message in hits}
    if unfound := sorted(set(newest.values()) - found.keys()):
        # The index says which of the query's words they have. One that it lacks is shown by its start.
        answer, _ = await call.services.search_queue.ask(
            Query(query.text, query.scope, len(unfound), seqs=unfound)
        )
        best = {seq: Ranked(seq, 0, 0, chunks.MAX_BYTES, 0) for seq in unfound} | {
            hit.seq: hit for hit in answer.hits
        }
        found |= {
            ranked.seq: (ranked, message) for ranked, message in await _readable(call, list(best.values()))
        }
    led: dict[int, tuple[Ranked, Message]] = {}
    for ranked, message in hits:
        if successor := found.get(newest.get(ranked.seq, 0)):
            led.setdefault(successor[0].seq, (replace(successor[0], score=ranked.score), successor[1]))
        led.setdefault(ranked.seq, (ranked, message))
    return list(led.values())


def _bytes_of(ranked: Ranked) -> tuple[int, int]:
    """The offset and length of a part of the body that has the hit's chunk. A character is four bytes at most."""
    if ranked.offset is None:
        return 0, 4 * min(max(ranked.end, 1), 2**30)
    return ranked.offset, chunks.MAX_BYTES


def _hit(query: str, message: Message, ranked: Ranked, words: Sequence[str]) -> Hit:
    skipped = 0 if ranked.offset is None or "forward" in message else ranked.start
    snippet = snippets.snippet(query, message.pop("body"), ranked.start - skipped, ranked.end - skipped)
    return {
        **message,
        "score": ranked.score,
        "snippet": snippet,
        "words": "none" if not ranked.words else "all" if len(ranked.words) == len(words) else "some",
    }
