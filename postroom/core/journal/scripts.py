"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from postroom.core.journal.script import script

# An event's `seq`, its JSON (`event`) and `sum`, with its message's `text`, or `purged` if that is gone.
Entry = dict[str, Any]


class Entries(TypedDict):
    entries: Sequence[Entry]
    head: int


class Progress(TypedDict, total=False):
    """How far a plan has come. `count` is of the deliveries that it has marked, and `session` one that it started."""

    unfinished: int
    stopped: bool
    count: int
    session: str


@script("journal/take_step.lua")
def take_step(*, id: int | None = None) -> Progress: ...


@script("journal/create_journal.lua")
def create_journal(*, id: str) -> None: ...


@script("journal/check_journal.lua")
def check_journal() -> None: ...


@script("journal/check_token.lua")
def check_token() -> str: ...


@script("journal/read_entries.lua")
def read_entries(
    *, after: int, limit: int, max_bytes: int, through: int | None = None, only_events: bool = False
) -> Entries: ...


@script("journal/migrate_to_2.lua")
def migrate_to_2(*, any_format: Literal[True]) -> bool: ...
