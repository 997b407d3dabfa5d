"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

from postroom.core.journal.script import script
from postroom.core.journal.scripts import Entry
from postroom.core.model.vocabulary import Stage
from postroom.core.webhooks.scripts import Described

Outcome = Literal["done", "outage", "failed"]


class StageSlots(TypedDict):
    name: str
    batch: int
    slots: int


class QueueSlots(TypedDict):
    name: str
    slots: int
    sweep_ms: NotRequired[int]


class LeasedBatch(TypedDict):
    stage: str
    lease: str
    seqs: Sequence[int]


class LeasedTimer(TypedDict):
    queue: str
    name: str
    lease: str


class Leased(TypedDict):
    batches: Sequence[LeasedBatch]
    timers: Sequence[LeasedTimer]
    head: int
    busy: bool


class Letter(TypedDict):
    stage: Stage
    seq: int
    message_id: NotRequired[str]
    error: str
    at: int


class Letters(TypedDict):
    total: int
    letters: Sequence[Letter]


class StageProgress(TypedDict):
    lag: int
    dead: int
    owed: int
    oldest_ms: int


class Progress(TypedDict):
    seq: int
    used: int
    limit: int
    stages: dict[str, StageProgress]
    failing: Sequence[Described]
    counters: dict[str, str]


class ViewProgress(TypedDict):
    head: int
    written_through: int
    dropping: bool
    sum: str


class SavedJob(TypedDict):
    job: str
    step: int


@script("pipeline/lease_work.lua")
def lease_work(
    *, id: str, lease_ms: int, max_bytes: int, stages: Sequence[StageSlots], queues: Sequence[QueueSlots]
) -> Leased: ...


@script("pipeline/begin_batch.lua")
def begin_batch(*, stage: str, lease: str) -> Sequence[Entry]: ...


@script("pipeline/renew_batch.lua")
def renew_batch(*, stage: str, lease: str) -> None: ...


@script("pipeline/settle_batch.lua")
def settle_batch(*, stage: str, lease: str, lease_ms: int, outcome: Outcome, error: str | None) -> None: ...


@script("pipeline/find_unsettled.lua")
def find_unsettled(*, stage: str, seqs: Sequence[int]) -> Sequence[int]: ...


@script("pipeline/renew_timer.lua")
def renew_timer(*, queue: str, name: str, lease: str, lease_ms: int) -> bool: ...


@script("pipeline/end_timer.lua")
def end_timer(*, queue: str, name: str, lease: str) -> None: ...


@script("pipeline/run_deadlines.lua")
def run_deadlines() -> None: ...


@script("pipeline/list_dead_letters.lua")
def list_dead_letters(*, stages: Sequence[str], skip: int, limit: int) -> Letters: ...


@script("pipeline/retry_dead_letters.lua")
def retry_dead_letters(*, stages: Sequence[str], seq: int | None) -> int: ...


@script("pipeline/add_to_counter.lua")
def add_to_counter(*, name: str, by: int) -> None: ...


@script("pipeline/read_progress.lua")
def read_progress(*, stages: Sequence[str]) -> Progress: ...


@script("pipeline/start_job.lua")
def start_job(*, job: Mapping[str, Any]) -> str: ...


@script("pipeline/read_jobs.lua")
def read_jobs(*, id: str | None = None) -> Sequence[SavedJob]: ...


@script("pipeline/save_job.lua")
def save_job(job_json: str, /, *, id: str, step: int, view: str | None = None) -> bool: ...


@script("pipeline/list_identities.lua")
def list_identities(*, names: Sequence[str] | None = None, all: bool = False) -> Sequence[dict[str, str]]: ...


@script("pipeline/note_projected.lua")
def note_projected(
    *, view: str, seqs: Sequence[int], agents: Sequence[str] | None = None, through: int | None = None
) -> None: ...


@script("pipeline/note_view_lost.lua")
def note_view_lost(
    *, view: str, job: Mapping[str, Any] | None = None, written_through: int | None = None
) -> bool: ...


@script("pipeline/read_view_progress.lua")
def read_view_progress(*, view: str, seq: int | None = None, foreign: bool = False) -> ViewProgress: ...
