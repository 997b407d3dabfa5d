"""The answers about dead letters, jobs and status."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from postroom.core.model.vocabulary import JobKind, Stage, View
from postroom.core.webhooks.responses import Webhook


class DeadLetter(TypedDict):
    stage: Stage
    seq: int
    message_id: str | None
    error: str
    parked_at: str


class DeadLetters(TypedDict):
    dead_letters: list[DeadLetter]
    total: int
    next_cursor: str | None


class Retried(TypedDict):
    count: int


class Finding(TypedDict):
    view: str
    message_id: str | None
    seq: int | None
    what: str


class JobReceipt(TypedDict):
    checked: int
    repaired: int
    embedded: int
    skipped: int
    failed: int
    remaining: int
    missing_count: int
    extra_count: int
    damaged_count: int
    missing: list[Finding]
    extra: list[Finding]
    damaged: list[Finding]


class Job(TypedDict):
    id: str
    kind: JobKind
    view: View | None
    limit: int | None
    repair: bool
    state: Literal["running", "done", "failed"]
    started_at: str
    progress: float
    error: str | None
    receipt: JobReceipt


class Jobs(TypedDict):
    jobs: list[Job]
    total: int
    next_cursor: str | None


class StageStatus(TypedDict):
    ok: bool
    lag: int
    dead: int
    detail: str
    workers: int
    oldest_seconds: float
    # The index's alone: the messages that cannot be found by their words yet, those that cannot by meaning, and about
    # how long they will take. That is unknown while the stage cannot work, and until it has embedded something.
    keywords_owed: NotRequired[int]
    vectors_owed: NotRequired[int]
    seconds_left: NotRequired[float | None]


class JournalStatus(TypedDict):
    id: str
    seq: int
    used_bytes: int
    max_bytes: int
    # Those that are in Redis. It is given only with a database.
    messages: NotRequired[int]


class DatabaseStatus(TypedDict):
    kind: str
    ok: bool
    # The journal counts these two: the messages that have left Redis, and the seq of the last event that has.
    messages: int
    moved_through: int
    # None while the database does not answer.
    used_bytes: int | None


class Fault(TypedDict):
    part: str
    problem: str
    remedy: str
    log: str


class Status(TypedDict):
    ok: bool
    faults: list[Fault]
    journal: JournalStatus
    database: DatabaseStatus | None
    stages: dict[str, StageStatus]
    failing_webhooks: list[Webhook]
    warnings: list[str]
