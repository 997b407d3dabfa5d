"""Hybrid search: the best messages by meaning and by keywords, fused."""

from dataclasses import replace
from typing import Any

from search import filters, keywords
from search.documents import Query, Ranked
from search.keywords import Terms
from search.store import Store

CANDIDATES = 50
_MOST_CHUNKS_A_PAGE = 2048


def search(store: Store, query: Query, vector: list[float] | None) -> list[Ranked]:
    """Without a vector, keywords alone decide."""
    depth = max(CANDIDATES, query.limit)
    terms = keywords.of_query(query.text)
    by_meaning = _best_messages(store, query, vector, depth) if vector else {}
    by_words = _best_messages(store, query, terms, depth) if terms else {}
    # A model barely tells #4711 from #4712, so the more of a query is identifiers, the more words count.
    weight = 0.5 + 0.4 * keywords.identifier_share(query.text)
    meaning, words = _scaled(by_meaning, depth), _scaled(by_words, depth)
    # Where the meaning is not known, the words stand in for it. With 0, the newest mail would sink below the rest.
    for seq, hit in by_words.items():
        if hit.unembedded or not vector:
            meaning[seq] = max(meaning.get(seq, 0), words[seq])

    hits = []
    for seq in meaning.keys() | words.keys():
        score = (1 - weight) * meaning.get(seq, 0) + weight * words.get(seq, 0)
        # A snippet shows the query's words, so the chunk that has them is preferred unless it is weak.
        chunk = by_words[seq] if words.get(seq, 0) >= 0.5 or seq not in by_meaning else by_meaning[seq]
        hits.append(replace(chunk, score=score))
    return sorted(hits, key=lambda hit: (-hit.score, -hit.seq))[: query.limit]


def _best_messages(store: Store, query: Query, vector: list[float] | Terms, depth: int) -> dict[int, Ranked]:
    """The best chunk of each of the `depth` best messages."""
    best: dict[int, Ranked] = {}
    corpus = filters.readable(query.scope)
    page = 2 * depth
    while len(best) < depth:
        # One long message can fill a page, so each further page leaves out the messages already found.
        matches = store.nearest(vector, filters.wanted(query, except_seqs=list(best)), corpus, page)
        hits = [_ranked(score, point.payload) for score, point in matches if _is_chunk(point.payload)]
        for hit in sorted(hits, key=lambda hit: (-hit.score, -hit.seq, hit.start)):
            if len(best) < depth:
                best.setdefault(hit.seq, hit)
        if len(matches) < page or not hits:
            break
        page = max(page, min(4 * page, _MOST_CHUNKS_A_PAGE))
    return best


def _ranked(score: float, payload: dict[str, Any]) -> Ranked:
    offset = payload.get("offset")
    sound = isinstance(offset, int) and 0 <= offset <= 4 * payload["start"]
    start, end = payload["start"], payload["end"]
    return Ranked(payload["seq"], score, start, end, offset if sound else None, unembedded="lacks" in payload)


def _is_chunk(payload: dict[str, object]) -> bool:
    """A damaged point is for `verify` to report. It must not fail a search."""
    return all(isinstance(payload.get(key), int) for key in ("seq", "start", "end"))


def _scaled(hits: dict[int, Ranked], depth: int) -> dict[int, float]:
    """Scores from 0 to 1, where 0 is the most that a message outside the list can have scored."""
    scores = [hit.score for hit in hits.values()]
    if not scores:
        return {}
    top = max(scores)
    floor = min(scores) if len(scores) == depth else min(0, *scores)
    return {seq: (hit.score - floor) / (top - floor) if top > floor else 1 for seq, hit in hits.items()}
