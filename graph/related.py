"""Choosing related mail: what shares the most telling topics, with few of any one pattern."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

MOST = 20
# A topic with more messages than this says little, unless they are mostly of a few patterns.
COMMON = 25
_FROM_COMMON, _REPEATS = 3, 2
_VARYING = re.compile(r"[\d/_]")
_WORD = re.compile(r"\w+|#")

Pattern = frozenset[str]


class Shared(NamedTuple):
    """A topic of the conversation, and the messages that have it."""

    weight: float
    is_ticket: bool
    seqs: Collection[int]


def choose(
    topics: Sequence[Shared], subjects: Mapping[int, str], *, shown: Collection[int]
) -> dict[int, list[int]]:
    """Seqs, best first, each with the positions in `topics` of those that it shares, the rarest first."""
    patterns = {seq: _pattern(subject) for seq, subject in subjects.items()}
    scores: dict[int, float] = defaultdict(float)
    reasons: dict[int, list[int]] = defaultdict(list)
    specific: set[int] = set()
    for position, topic in sorted(enumerate(topics), key=lambda each: len(each[1].seqs)):
        copies = Counter(patterns[seq] for seq in topic.seqs)
        common = not topic.is_ticket and len(topic.seqs) > COMMON and len(copies) > COMMON // 2
        for seq in set(topic.seqs).difference(shown):
            # Each pattern has an equal share of the topic's weight, so a hundred notices count as one message.
            scores[seq] += topic.weight / len(copies) / copies[patterns[seq]]
            reasons[seq].append(position)
            if not common:
                specific.add(seq)
    ranked = sorted(scores, key=lambda seq: (seq not in specific, -scores[seq], -seq))
    return {seq: reasons[seq] for seq in _varied(ranked, patterns, reasons, specific)}


def _varied(
    ranked: Sequence[int],
    patterns: Mapping[int, Pattern],
    reasons: Mapping[int, list[int]],
    specific: Collection[int],
) -> list[int]:
    """A message that is like an earlier one, and brings no new topic, is a repeat. Repeats come last."""
    first: list[int] = []
    repeats: dict[int, list[int]] = defaultdict(list)
    covered: set[int] = set()
    vague = 0
    for seq in ranked:
        if len(first) == MOST or vague == _FROM_COMMON:
            break
        like = [one for one in first if _alike(patterns[one], patterns[seq])]
        if not like or (len(like) <= _REPEATS and not covered.issuperset(reasons[seq])):
            first.append(seq)
        elif len(repeats[like[0]]) < _REPEATS:
            repeats[like[0]].append(seq)
        else:
            continue
        covered.update(reasons[seq])
        vague += seq not in specific
    return [*first, *(seq for some in repeats.values() for seq in some)][:MOST]


def _pattern(subject: str) -> Pattern:
    """A subject's words, with one mark for all its numbers, hashes, paths and names in code."""
    words = ("#" if _VARYING.search(word) else word for word in subject.casefold().split())
    return frozenset(_WORD.findall(" ".join(words)))


def _alike(one: Pattern, other: Pattern) -> bool:
    return 2 * len(one & other) >= len(one | other)
