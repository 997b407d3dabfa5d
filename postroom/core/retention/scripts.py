"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from postroom.core.journal.portions import Portion
from postroom.core.journal.script import script


class Cutoff(TypedDict):
    before: int
    cuts: Sequence[Mapping[str, int]]
    last: int


class Showing(TypedDict):
    seq: int
    shows: Sequence[int]


class Looked(TypedDict):
    found: Sequence[Showing]
    through: int
    more: bool


class Finished(TypedDict):
    seq: int
    text: int
    attached: int


class Sorted(TypedDict):
    finished: Sequence[Finished]
    kept: Sequence[int]
    through: int


class Purges(TypedDict):
    since: Looked
    taken: int
    erased: Sequence[int]


@script("retention/find_cutoff.lua")
def find_cutoff(*, age_ms: int) -> Cutoff: ...


@script("retention/find_showing.lua")
def find_showing(*, after: int) -> Looked: ...


@script("retention/check_showing.lua")
def check_showing(*, seqs: Sequence[int]) -> Portion[Showing]: ...


@script("retention/find_finished.lua")
def find_finished(*, cuts: Sequence[Mapping[str, int]], after: int, last: int, only_kept: bool) -> Sorted: ...


@script("retention/erase_finished.lua")
def erase_finished(*, seqs: Sequence[int], seen: int) -> Purges: ...


@script("retention/find_in_files.lua")
def find_in_files() -> int: ...


@script("retention/note_rewritten.lua")
def note_rewritten(*, seq: int) -> None: ...


@script("retention/begin_round.lua")
def begin_round(*, every_ms: int) -> int | None: ...


@script("retention/note_kept.lua")
def note_kept(*, after: int, through: int, kept: Sequence[int]) -> None: ...
