"""Which of a query's words each hit has."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from search.filters import Among, Where
from search.store import Store

_PAGE = 256


def words_in(store: Store, seqs: Sequence[int], words: Mapping[str, frozenset[int]]) -> dict[int, list[str]]:
    """By seq, the words that the message has. One chunk must have all of a word's terms."""
    lacking = dict.fromkeys(seqs, frozenset(words))
    hits = Where(must=(Among("seq", list(seqs)),))
    # Long messages can fill a page. Those that still lack the same words are then asked for those words alone.
    groups = [list(seqs)] if seqs and words else []
    while groups:
        sought = lacking[(group := groups.pop())[0]]
        terms = {term: 1.0 for word in sought for term in words[word]}
        chunks = store.nearest(terms, Where(must=(Among("seq", group),)), hits, _PAGE, with_terms=True)
        for _, chunk in chunks:
            lacking[chunk.payload["seq"]] -= {word for word in sought if words[word] <= chunk.terms.keys()}
        alike: dict[frozenset[str], list[int]] = defaultdict(list)
        for seq in group if len(chunks) == _PAGE else ():
            alike[lacking[seq]].append(seq)
        groups += [some for rest, some in alike.items() if rest and (rest, some) != (sought, group)]
    return {seq: [word for word in words if word not in lacking[seq]] for seq in seqs}
