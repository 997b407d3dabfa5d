"""What a message is about, in its own words."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from workers import common_words

_MOST = 6
# Letters of the scripts that put spaces between words.
_LETTER = r"[^\W\d_\u0e00-\u0e7f\u3000-\ud7af\uf900-\ufaff\uff66-\uff9f]"
_WORD = re.compile(rf"{_LETTER}{{2,30}}(?:-{_LETTER}{{1,30}})?")


def find(subject: Sequence[str], body: Sequence[str]) -> list[str]:
    """From tokens: pairs of words in the subject or twice in the body, names, and a subject's lone words."""
    foreign = common_words.of_other_languages({token.lower() for token in (*subject, *body)})
    # German gives every noun a capital, and so does a title.
    names = Counter(() if foreign else _names(body))
    scores = Counter(pair for run in _runs(body, foreign) for pair in _pairs(run)) + names
    for run in _runs(subject, foreign):
        pairs = list(_pairs(run))
        scores.update(dict.fromkeys(pairs, 3))
        scores.update({word: 2 for word in run if word in names or (not pairs and _stands_alone(word))})
    if not foreign and any(token.islower() and len(token) > 3 for token in subject):
        scores.update(dict.fromkeys(_names(subject), 2))
    return [phrase for phrase, score in scores.most_common(_MOST) if score > 1]


def _runs(tokens: Sequence[str], foreign: Collection[str]) -> Iterator[list[str]]:
    """Neighbouring words that could be part of a phrase."""
    run: list[str] = []
    for raw in tokens:
        word = raw.rstrip(".:").lower()
        fits = _WORD.fullmatch(word) and word not in foreign and not common_words.is_filler(word)
        if fits:
            run.append(word.casefold())
        if run and (not fits or raw[-1] in ".:"):
            yield run
            run = []
    if run:
        yield run


def _pairs(run: Sequence[str]) -> Iterator[str]:
    return (" ".join(pair) for pair in pairwise(run) if not all(map(common_words.is_common, pair)))


def _stands_alone(word: str) -> bool:
    return len(word) > 3 and not common_words.is_common(word) and not word.endswith(("ed", "ly"))


def _names(tokens: Sequence[str]) -> Iterator[str]:
    """Words with a capital in the middle of a sentence."""
    for before, raw in pairwise(tokens):
        word = raw.rstrip(".:")
        inside = before.isalpha() and len(word) > 2 and word != word.lower()
        if inside and _WORD.fullmatch(word) and not common_words.is_common(word.lower()):
            yield word.casefold()
