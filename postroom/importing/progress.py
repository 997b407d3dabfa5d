"""How the slow parts of an import tell of their progress."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

Item = TypeVar("Item")
# Takes what is being done and how many there are. Gives a function to call with each further count that is done.
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


def unseen(label: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda count: None)


def each(items: Sequence[Item], label: str, progress: Progress) -> Iterator[Item]:
    with progress(label, len(items)) as advance:
        for item in items:
            yield item
            advance(1)
