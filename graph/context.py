"""A conversation's topics, and the other mail that shares them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from graph import queries, related, topic_mail
from graph.queries import Mention, Use
from graph.spellings import Spelling
from graph.topics import Topics
from postroom.core.model import names
from postroom.core.model.access import Scope

if TYPE_CHECKING:
    from graph.store import Graph

_OWN_TOPICS, _THREAD_TOPICS = 50, 20
_PAGE = related.COMMON + 1
# A few ranges are read this much further, where one sender or a namesake fills the first page.
_DEEP_PAGE, _DEEP_RANGES = 500, 4
_SUBJECT_CHARS = 120
_WEIGHTS = {"ticket": 6, "commit": 4, "file": 2, "identifier": 2, "word": 1}


class Named(NamedTuple):
    kind: str
    name: str


class Surroundings(NamedTuple):
    topics: list[Named]
    # By seq, best first, the topics that each shares.
    related: dict[int, list[Named]]


def surroundings(
    graph: Graph, scope: Scope, seq: int, *, conversation: Collection[int], shown: Collection[int]
) -> Surroundings:
    """The topics are those of `conversation`, with the message's own first. Mail in `shown` is not related.

    Bound: 70 spellings, each with three ranges of 26 readable messages, and four ranges of 500.
    """

    def weight(use: Use) -> float:
        usual = _WEIGHTS["ticket" if use.is_ticket else use.spelling.form]
        return usual * (2 if use.tagged else 1) * (1 if seq in use.seqs else 0.5)

    uses = sorted(
        queries.uses(graph, scope, conversation),
        key=lambda use: (-weight(use), -len(use.seqs), min(use.seqs), use.spelling.name),
    )
    uses = [
        *[use for use in uses if seq in use.seqs][:_OWN_TOPICS],
        *[use for use in uses if seq not in use.seqs][:_THREAD_TOPICS],
    ]
    mentions, topics = _mentions(graph, scope, uses)
    mail: dict[Spelling, set[int]] = defaultdict(set)
    for mention in mentions:
        mail[topics.of(mention.spelling)].add(mention.seq)
    by_topic: dict[Spelling, list[Use]] = defaultdict(list)
    for use in uses:
        by_topic[topics.of(use.spelling)].append(use)
    named = [_named(topics, some, names.project_of(scope.agent)) for some in by_topic.values()]
    shared = [
        related.Shared(max(map(weight, some)), name.kind == "ticket", mail[topic])
        for name, (topic, some) in zip(named, by_topic.items(), strict=True)
    ]
    chosen = related.choose(shared, {one.seq: one.subject for one in mentions}, shown=shown)
    return Surroundings(named, {each: [named[n] for n in positions] for each, positions in chosen.items()})


def _mentions(graph: Graph, scope: Scope, uses: Sequence[Use]) -> tuple[list[Mention], Topics]:
    def read(ranges: Collection[queries.Lookup], limit: int) -> list[tuple[queries.Lookup, list[Mention]]]:
        return queries.mentions(graph, scope, ranges, limit=limit, subject_chars=_SUBJECT_CHARS)

    def sort(mentions: Sequence[Mention]) -> Topics:
        own = [(use.spelling, seq) for use in uses for seq in use.seqs]
        return Topics(topic_mail.tally([*own, *((one.spelling, one.seq) for one in mentions)]))

    pages = read(queries.lookups(use.spelling for use in uses), _PAGE)
    topics = sort(mentions := [one for _, page in pages for one in page])
    wanted = {topics.of(use.spelling) for use in uses}
    crowded = set()
    for lookup, page in pages:
        senders = Counter(one.sender for one in page if topics.of(one.spelling) in wanted)
        if len(page) == _PAGE and senders.total() - max(senders.values(), default=0) < _PAGE // 4:
            crowded.add(lookup)
    if not crowded:
        return mentions, topics
    # In the order of the topics' weights.
    deep = dict.fromkeys(one for use in uses for one in sorted(queries.lookups([use.spelling]) & crowded))
    mentions += [one for _, page in read(list(deep)[:_DEEP_RANGES], _DEEP_PAGE) for one in page]
    return mentions, sort(mentions)


def _named(topics: Topics, uses: Sequence[Use], project: str) -> Named:
    """By the conversation's own spelling. Another message's may have been retracted a moment ago."""
    topic = topics.of(uses[0].spelling)
    spelling = next((use.spelling for use in uses if use.spelling.name == topic.name), uses[0].spelling)
    return Named(
        topic_mail.kind(topic, is_ticket=any(use.is_ticket for use in uses)), topics.name(spelling, project)
    )
