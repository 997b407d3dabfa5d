"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

from postroom.core.agents.scripts import Described
from postroom.core.journal.script import script
from postroom.core.mailbox.scripts import Rendered
from postroom.core.model.vocabulary import TaskState


class OwedWork(TypedDict):
    agent: Described
    open: int
    stale: int
    messages: Sequence[Rendered]


class OpenWork(TypedDict):
    owed: Sequence[OwedWork]
    last: NotRequired[str]
    awaiting: NotRequired[Sequence[Rendered]]


@script("work/move_task.lua")
def move_task(
    note: bytes, /, *, id: str, state: TaskState, expected: TaskState | None, sends_per_minute: int
) -> dict[str, Any]: ...


@script("work/list_open_work.lua")
def list_open_work(*, each: int, most: int, after: str) -> OpenWork: ...
