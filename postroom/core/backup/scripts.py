"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Mapping
from typing import Any, Literal

from postroom.core.journal.script import script


@script("backup/begin_restore.lua")
def begin_restore(*, restoring: str, any_format: Literal[True]) -> None: ...


@script("backup/replay_events.lua")
def replay_events(*events_and_texts: bytes, restoring: str) -> int: ...


@script("backup/finish_restore.lua")
def finish_restore(*, restoring: str, job: Mapping[str, Any]) -> None: ...
