"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from postroom.core.journal.script import script


class Described(TypedDict):
    """What `describe_reservation`, in `lib/reading.lua`, gives."""

    seq: int
    holder: str
    mine: bool
    # As JSON. Left out of a conflict, since the caller has compared them already.
    paths: NotRequired[str]
    shared: bool
    reason: NotRequired[str]
    task: NotRequired[str]
    created_at: int
    expires_at: int


class Unchecked(TypedDict):
    seq: int
    paths: str


class Outcome(TypedDict, total=False):
    reserved: Described
    renewed: bool
    conflicts: Sequence[Described]
    unchecked: Sequence[Unchecked]
    checked: dict[str, int]


class Listed(TypedDict):
    found: Sequence[Described]
    paused: NotRequired[int]


@script("reservations/reserve_paths.lua")
def reserve_paths(
    *,
    wanted: Mapping[str, Any],
    ttl_ms: int,
    task: str | None,
    checked: Mapping[str, int],
    overlaps: Sequence[int],
    max_reservations: int,
    max_project_reservations: int,
    sends_per_minute: int,
) -> Outcome: ...


@script("reservations/list_reservations.lua")
def list_reservations(*, stem: str, after: int, project: str | None) -> Listed: ...


@script("reservations/release_reservation.lua")
def release_reservation(*, seq: int) -> Described: ...


@script("reservations/list_waiting.lua")
def list_waiting(*, seqs: Sequence[int]) -> Sequence[Sequence[str]]: ...
