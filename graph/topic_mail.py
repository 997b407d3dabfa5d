"""The topics of some mail, and the mail on a topic."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from graph import queries, spellings
from graph.spellings import Spelling
from graph.topics import Question, Topics
from postroom.core.model import names
from postroom.core.model.access import Scope

if TYPE_CHECKING:
    from graph.store import Graph

_END = 2**62


class Counted(NamedTuple):
    name: str
    kind: str
    messages: int


class Answer(NamedTuple):
    """Messages are given by seq and sender, newest first."""

    newest: list[tuple[int, str]]
    page: list[tuple[int, str]]
    topics: list[str]
    others: list[str]
    # The name is a word or a phrase that no sender tagged. The rules take those from only some of the mail with them.
    only_words: bool


def counted(graph: Graph, scope: Scope, seqs: Collection[int]) -> list[Counted]:
    """The topics of these messages, the most discussed first."""
    uses = queries.uses(graph, scope, seqs)
    topics = Topics(tally((use.spelling, seq) for use in uses for seq in use.seqs))
    mail: dict[Spelling, set[int]] = defaultdict(set)
    for use in uses:
        mail[topics.of(use.spelling)].update(use.seqs)
    tickets = {topics.of(use.spelling) for use in uses if use.is_ticket}
    project = names.project_of(scope.agent)
    ranked = sorted(mail, key=lambda one: (-len(mail[one]), -max(mail[one]), one.name, one.form))
    return [
        Counted(topics.name(one, project), kind(one, is_ticket=one in tickets), len(mail[one]))
        for one in ranked
    ]


def answer(graph: Graph, scope: Scope, name: str, *, scan: int, before: int | None, limit: int) -> Answer:
    """The newest `scan` messages of a topic, and a page of `limit` from `before`."""
    question = Question(name, names.project_of(scope.agent))
    pages = queries.mentions(graph, scope, queries.lookups(question.readings), limit=scan)
    mentions = [one for _, page in pages for one in page]
    wanted, topics, others = question.answer(tally((one.spelling, one.seq) for one in mentions))
    asked, tags = spellings.read(name), {one.spelling for one in mentions if one.tagged}
    # A word in backticks is filed as an identifier. Search could not keep another project's apart from it.
    is_word = asked.form == "word" and (asked in wanted or (topics == [asked.name] and not others))
    newest = queries.messages(graph, scope, wanted, before=_END, limit=max(scan, limit))
    page = newest if before is None else queries.messages(graph, scope, wanted, before=before, limit=limit)
    return Answer(newest, page[:limit], topics, others, only_words=is_word and tags.isdisjoint(wanted))


def tally(mentions: Iterable[tuple[Spelling, int]]) -> Counter[Spelling]:
    """How many messages have each spelling."""
    return Counter(spelling for spelling, _ in set(mentions))


def kind(topic: Spelling, *, is_ticket: bool) -> str:
    return "ticket" if is_ticket or topic.form == "ticket" else "concept"
