"""Which of a query's words each hit has."""

from collections.abc import Mapping, Sequence

from search.filters import Among, Where
from search.store import Store

_PAGE = 256


def words_in(store: Store, seqs: Sequence[int], words: Mapping[str, frozenset[int]]) -> dict[int, list[str]]:
    """By seq, the words that the message has. One chunk must have all of a word's terms."""
    lacking = {seq: set(words) for seq in seqs}
    hits = Where(must=(Among("seq", list(seqs)),))
    # A long message can fill a page, so each further page asks only for what has not been found.
    while sought := {seq: each for seq, each in lacking.items() if each}:
        terms = {term: 1.0 for word in set().union(*sought.values()) for term in words[word]}
        chunks = store.with_terms(terms, Where(must=(Among("seq", list(sought)),)), hits, _PAGE)
        before = sum(map(len, sought.values()))
        for chunk in chunks:
            rest = sought[chunk.payload["seq"]]
            rest -= {word for word in rest if words[word] <= chunk.terms.keys()}
        if len(chunks) < _PAGE or sum(map(len, sought.values())) == before:
            break
    return {seq: [word for word in words if word not in lacking[seq]] for seq in seqs}
