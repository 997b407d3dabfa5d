"""The roster as the graph needs it, about 1,000 agents at a time."""

from collections.abc import Iterator, Sequence

from postroom.core.journal.blocking import Journal
from postroom.core.pipeline.scripts import Identity, list_identities

_PAGE = 1000


def named(journal: Journal, names: Sequence[str]) -> Iterator[Sequence[Identity]]:
    """Those of these agents that exist."""
    for start in range(0, len(names), _PAGE):
        yield journal.run(list_identities(names=names[start : start + _PAGE]))["agents"]


def scan(journal: Journal, *, owed: bool) -> Iterator[Sequence[Identity]]:
    """Every agent, or those that the graph has not been given yet. One may come twice."""
    cursor = "0"
    while True:
        step = journal.run(list_identities(cursor=cursor, owed=owed))
        if step["agents"]:
            yield step["agents"]
        if (cursor := step["cursor"]) == "0":
            return
