"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from postroom.core.journal.script import script
from postroom.core.mailbox.scripts import Rendered
from postroom.core.model.vocabulary import Priority, TaskState


class OpenItem(TypedDict):
    seq: int
    priority: NotRequired[Priority]
    column: str
    holder: NotRequired[str]
    owing: Sequence[str]
    trouble: NotRequired[str]


class OpenWork(TypedDict):
    found: Sequence[OpenItem]
    sender: NotRequired[str]
    after: NotRequired[int]


class Ended(TypedDict):
    seqs: Sequence[int]


class Asked(TypedDict):
    count: int
    newest: int


class Claim(TypedDict, total=False):
    task: Rendered
    attempt: int
    renew_ms: float


class Columns(TypedDict):
    counts: dict[str, int]
    lists: dict[str, Sequence[Rendered]]


class Dependencies(TypedDict):
    prerequisites: Sequence[int]
    dependents: Sequence[int]


@script("work/move_task.lua")
def move_task(
    note: bytes,
    /,
    *,
    id: str,
    state: TaskState,
    expected: TaskState | None,
    to: Sequence[str] | None,
    lease_ms: int | None,
    attempt: int | None,
    invite_only: bool,
    sends_per_minute: int,
) -> dict[str, Any]: ...


@script("work/claim_next.lua")
def claim_next(
    *,
    first_look: bool,
    senders: Sequence[str] | None,
    lease_ms: int | None,
    heartbeats: bool,
    retry_key: str | None,
    sends_per_minute: int,
    has_database: bool = False,
) -> Claim: ...


@script("work/heartbeat.lua")
def heartbeat(*, id: str, attempt: int) -> dict[str, Any]: ...


@script("work/keep_serving.lua")
def keep_serving(*, after_failure: bool) -> int: ...


@script("work/list_tasks.lua")
def list_tasks(*, limit: int, since_ms: int | None, paused: object = None) -> Columns: ...


@script("work/find_dependencies.lua")
def find_dependencies(*, seq: int, most: int, paused: object = None) -> Dependencies: ...


@script("work/list_open_work.lua")
def list_open_work(*, patience_ms: int, sender: str | None = None, after: int | None = None) -> OpenWork: ...


@script("work/list_ended.lua")
def list_ended(*, within_ms: int, limit: int, unsettled: bool, paused: object = None) -> Ended: ...


@script("work/dismiss_failure.lua")
def dismiss_failure(*, id: str, within_ms: int) -> None: ...


@script("work/count_asked.lua")
def count_asked() -> Asked: ...
