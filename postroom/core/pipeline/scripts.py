"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

from postroom.core.journal.portions import Portion
from postroom.core.journal.script import script
from postroom.core.journal.scripts import Entry
from postroom.core.model.vocabulary import Stage

Outcome = Literal["done", "outage", "failed"]


class StageSlots(TypedDict):
    name: str
    batch: int
    slots: int


class Lanes(TypedDict):
    name: str
    count: int
    lines: Sequence[str]


class QueueSlots(TypedDict):
    name: str
    slots: int
    sweep_ms: NotRequired[int]
    lanes: NotRequired[Sequence[Lanes]]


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


class LetterScan(TypedDict):
    total: int
    seqs: Sequence[int]
    cursor: str


class StageProgress(TypedDict):
    lag: int
    dead: int
    owed: int
    has_gap: bool
    oldest_ms: int
    unembedded: NotRequired[int]
    has_strays: NotRequired[bool]
    failed: NotRequired[int]
    chunks: NotRequired[int]
    chunk_ms: NotRequired[float]


class Progress(TypedDict):
    seq: int
    used: int
    limit: int
    mail_limit: int
    messages: int
    moved_messages: int
    moved_through: int
    moved_version: int
    movable_through: int
    stages: dict[str, StageProgress]
    failing: int
    counters: dict[str, str]


class ViewProgress(TypedDict):
    head: int
    written_through: int
    dropping: bool
    sum: str


class Identity(TypedDict):
    id: str
    kind: str
    owed: bool


class Identities(TypedDict):
    agents: Sequence[Identity]
    cursor: str


class SavedJob(TypedDict):
    job: str
    step: int
    imported_through: NotRequired[int]


@script("pipeline/lease_work.lua")
def lease_work(
    *, id: str, lease_ms: int, max_bytes: int, stages: Sequence[StageSlots], queues: Sequence[QueueSlots]
) -> Leased: ...


@script("pipeline/begin_batch.lua")
def begin_batch(*, stage: str, lease: str, worker: str) -> Sequence[Entry]: ...


@script("pipeline/renew_batch.lua")
def renew_batch(*, stage: str, lease: str) -> None: ...


@script("pipeline/settle_batch.lua")
def settle_batch(*, stage: str, lease: str, lease_ms: int, outcome: Outcome, error: str | None) -> bool: ...


@script("pipeline/find_unsettled.lua")
def find_unsettled(*, stage: str, seqs: Sequence[int]) -> Sequence[int]: ...


@script("pipeline/renew_timer.lua")
def renew_timer(*, queue: str, name: str, lease: str, lease_ms: int) -> bool: ...


@script("pipeline/end_timer.lua")
def end_timer(*, queue: str, name: str, lease: str) -> None: ...


class ClockStep(TypedDict):
    stepped_ms: int
    cursor: NotRequired[str]


@script("pipeline/follow_clock.lua")
def follow_clock(
    *, stages: Sequence[str], queues: Sequence[str], lease_ms: int, cursor: str
) -> ClockStep | None: ...


class Gap(TypedDict):
    after: int
    through: int


@script("pipeline/fill_gap.lua")
def fill_gap(*, job: Mapping[str, Any]) -> None: ...


@script("pipeline/begin_walk.lua")
def begin_walk(*, view: str, job: str) -> Gap | None: ...


@script("pipeline/end_walk.lua")
def end_walk(*, view: str, job: str) -> None: ...


@script("pipeline/want_strays.lua")
def want_strays(*, worker: str, at: Literal["start", "middle", "end"]) -> bool: ...


@script("pipeline/run_deadlines.lua")
def run_deadlines() -> None: ...


@script("pipeline/scan_dead_letters.lua")
def scan_dead_letters(*, stage: str, cursor: str) -> LetterScan: ...


@script("pipeline/read_dead_letters.lua")
def read_dead_letters(*, stage: str, seqs: Sequence[int]) -> Portion[Letter]: ...


@script("pipeline/retry_dead_letters.lua")
def retry_dead_letters(*, stages: Sequence[str], id: str, seq: int | None) -> int: ...


@script("pipeline/add_to_counter.lua")
def add_to_counter(*, name: str, by: int) -> None: ...


@script("pipeline/read_progress.lua")
def read_progress(*, stages: Sequence[str]) -> Progress: ...


@script("pipeline/start_job.lua")
def start_job(*, job: Mapping[str, Any]) -> str: ...


@script("pipeline/list_job_ids.lua")
def list_job_ids() -> Sequence[str]: ...


@script("pipeline/read_jobs.lua")
def read_jobs(*, ids: Sequence[str]) -> Portion[SavedJob]: ...


@script("pipeline/save_job.lua")
def save_job(
    job_json: str, summary_json: str, /, *, id: str, step: int, view: str | None, wait_ms: int
) -> bool: ...


@script("pipeline/list_identities.lua")
def list_identities(
    *, names: Sequence[str] | None = None, cursor: str | None = None, owed: bool = False
) -> Identities: ...


@script("pipeline/count_losses.lua")
def count_losses(*, view: str) -> int: ...


@script("pipeline/note_projected.lua")
def note_projected(
    *,
    view: str,
    losses: int,
    written: Sequence[tuple[int, int]],
    agents: Sequence[str],
    through: int | None,
    unembedded: Sequence[tuple[int, int]] | None = None,
    line: str | None = None,
) -> bool: ...


@script("pipeline/owe_lost.lua")
def owe_lost(*, view: str) -> bool: ...


@script("pipeline/note_view_lost.lua")
def note_view_lost(
    *, view: str, job: Mapping[str, Any] | None = None, written_through: int | None = None
) -> bool: ...


@script("pipeline/read_view_progress.lua")
def read_view_progress(
    *, view: str, seq: int | None = None, sum: str | None = None, foreign: bool = False
) -> ViewProgress: ...


class Turn(TypedDict):
    line: str
    seqs: Sequence[int]
    chunks: int


class InLines(TypedDict):
    waiting: int
    failed: int


@script("pipeline/defer_words.lua")
def defer_words(*, seqs: Sequence[int], share: int, chunk_bytes: int) -> Sequence[int]: ...


@script("pipeline/take_turn.lua")
def take_turn(*, lines: Sequence[str], lane: str, lease: str, worker: str, chunks: int) -> Turn | None: ...


@script("pipeline/end_turn.lua")
def end_turn(
    *,
    line: str,
    chunks: int,
    lane: str,
    lease: str,
    outcome: Outcome,
    left: Sequence[tuple[int, int]] | None = None,
    ms: int | None = None,
    error: str | None = None,
) -> None: ...


@script("pipeline/find_in_lines.lua")
def find_in_lines(*, lines: Sequence[str], seqs: Sequence[int]) -> Sequence[int]: ...


@script("pipeline/count_in_lines.lua")
def count_in_lines(*, after: int, through: int) -> InLines: ...


@script("pipeline/line_up_strays.lua")
def line_up_strays(*, unembedded: Sequence[tuple[int, int]]) -> None: ...
