"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

from postroom.core.journal.script import script
from postroom.core.journal.scripts import Progress


class Described(TypedDict):
    address: str
    members: Sequence[str]


class Changed(Progress):
    group: Described


class Listed(TypedDict):
    groups: Sequence[Described]
    total: int
    next: NotRequired[int]


@script("groups/set_member.lua")
def set_member(
    *,
    group: str,
    agent: str,
    member: bool,
    limits: Mapping[str, int],
    invite_only: bool,
    sends_per_minute: int,
    paused: object = None,
) -> Changed: ...


@script("groups/list_groups.lua")
def list_groups(*, project: str | None, after: int, limit: int) -> Listed: ...
