"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from postroom.core.journal.script import script
from postroom.core.model.vocabulary import View


class Due(TypedDict):
    due: bool
    unfilled: Sequence[View]


class Purging(TypedDict):
    seqs: Sequence[int]
    version: int


class Leaver(TypedDict):
    seq: int
    stamp: str
    fields: dict[str, str]
    text: NotRequired[str]
    textless: NotRequired[str]
    event: NotRequired[str]
    sum: NotRequired[str]
    moves: NotRequired[Sequence[str]]
    forwards: NotRequired[Sequence[str]]
    successors: NotRequired[Sequence[str]]


class Chosen(TypedDict):
    version: int
    after: int
    through: int
    events: Sequence[tuple[str, str]]
    copied_sum: NotRequired[str]
    messages: Sequence[Leaver]
    retries: Sequence[tuple[str, str, int]]
    listed: int


@script("cold/find_due.lua")
def find_due(*, age_ms: int, everything: bool, restoring: str | None) -> Due: ...


@script("cold/choose_leavers.lua")
def choose_leavers(
    *, age_ms: int, everything: bool, most: int, copied: int, restoring: str | None
) -> Chosen: ...


@script("cold/evict.lua")
def evict(
    *,
    base: int,
    version: int,
    through: int,
    latest_at: int,
    oldest_changed: int | None,
    messages: Sequence[Mapping[str, Any]],
    unfit: Sequence[int],
    sets: Sequence[Mapping[str, Any]],
    retries: Sequence[tuple[str, str, int]],
    listed: int,
    restoring: str | None,
) -> int | None: ...


@script("cold/list_purging.lua")
def list_purging() -> Purging: ...


@script("cold/note_purged.lua")
def note_purged(*, seqs: Sequence[int]) -> None: ...
