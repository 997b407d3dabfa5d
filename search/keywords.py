"""BM25 vectors. A text's weights depend on it alone; the store applies IDF, within the caller's scope."""

import re
import string
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise

from qdrant_edge import Bm25, Bm25Config

Terms = dict[int, float]

# A constant, because a measured average length would let private mail move other agents' scores.
_AVERAGE_WORDS = 100
_WORDS = Bm25(Bm25Config(avg_len=_AVERAGE_WORDS, ascii_folding=True))
# Identifiers have no length penalty: a path counts as much in a stack trace as in a short note.
_EXACT = Bm25(Bm25Config(b=0))

_NAME = re.compile(r"#?[^\W_]+(?:[-_./\\:#@]{1,3}[^\W_]+)*")
_PART = re.compile(r"[^\W_]+")
_HASH = re.compile(r"\b(?=\d*[a-f])(?=[a-f]*\d)([0-9a-f]{7})[0-9a-f]{0,33}\b", re.IGNORECASE)
_TICKET_LINK = re.compile(r"/([\w.-]{1,100}/[\w.-]{1,100})/(?:-/)?(?:issues|pull)/(\d+)")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")


def of_document(text: str) -> Terms:
    text = _spaced(text)
    # A ticket's link is also found by its usual name.
    text += "".join(f" {repository}#{number}" for repository, number in _TICKET_LINK.findall(text))
    # Runs of three parts count in no score. They tell `src/shop/cart.py` from `src/shop/tax.py, lib/shop/cart.py`.
    runs = (run for name in _NAME.findall(text) if not name.isalnum() for run in _runs(name, 3))
    words, exact = _WORDS.embed_document(text), _EXACT.embed_document(_spelt([*_compounds(text), *runs]))
    return dict(zip(words.indices + exact.indices, words.values + exact.values, strict=True))


def of_query(text: str) -> Terms:
    text = _spaced(text)
    words, exact = _WORDS.embed_query(text), _EXACT.embed_query(_spelt(_compounds(text)))
    return dict.fromkeys(words.indices + exact.indices, 1.0)


def words_of(query: str) -> dict[str, frozenset[int]]:
    """A query's words but the commonest, each with the terms that a text has if it has that word."""
    words: dict[str, list[int]] = {}
    for token in _spaced(query).split():
        if len(token) > 1 and _UNSPACED.fullmatch(token):
            words |= {pair: _EXACT.embed_query(_spelt([pair])).indices for pair in _letter_pairs(token)}
            continue
        rest = token
        for name in _NAME.findall(token):
            # `rate-limit` is only another way to write `rate limit`.
            if name.isalnum() or name.replace("-", "").isalpha():
                continue
            inner = name.removeprefix("#") if len(_PART.findall(name)) > 1 else name
            words[name] = _EXACT.embed_query(_spelt(_runs(inner, 3) or [inner])).indices
            rest = rest.replace(name, " ", 1)
        for word in (word.strip(string.punctuation) for word in rest.split()):
            commit = _HASH.fullmatch(word)
            words[word] = (
                _EXACT.embed_query(_spelt([commit[1]])) if commit else _WORDS.embed_query(word)
            ).indices
    return {word: frozenset(terms) for word, terms in words.items() if terms}


def identifier_share(text: str) -> float:
    """How much of the text, from 0 to 1, is paths, tickets, numbers and the like."""
    names = _NAME.findall(_spaced(text))
    return sum(not name.isalpha() for name in names) / len(names) if names else 0.0


def _spaced(text: str) -> str:
    """Sets a path or a word apart from the Japanese or Chinese around it."""
    return _UNSPACED.sub(r" \g<0> ", text)


def _spelt(terms: Iterable[str]) -> str:
    """In digits, so that the tokenizer keeps each term whole."""
    plain = (term.casefold().replace("\\", "/") for term in terms)
    return " ".join(f"0{zlib.crc32(term.encode()):010}" for term in plain)


def _compounds(text: str) -> Iterator[str]:
    """What splitting into words would lose."""
    for name in _NAME.findall(text):
        if not name.isalnum():
            yield name
            # Neighbouring parts let `auth/login.py` match `/app/src/auth/login.py:42`.
            yield from _runs(name, 2)
            yield from re.findall(r"(?<=.)#\d+", name)
    # A commit is found by any length of its hash.
    yield from _HASH.findall(text)
    for run in _UNSPACED.findall(text):
        yield from _letter_pairs(run)


def _runs(name: str, length: int) -> list[str]:
    """Each run of so many neighbouring parts, unless that is the whole name."""
    parts = list(_PART.finditer(name))
    runs = (name[first.start() : last.end()] for first, last in zip(parts, parts[length - 1 :], strict=False))
    return [run for run in runs if run != name]


def _letter_pairs(run: str) -> list[str]:
    """Scripts that put no space between words are matched by pairs of characters."""
    return [left + right for left, right in pairwise(run)]
