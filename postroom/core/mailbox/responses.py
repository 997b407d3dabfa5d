"""The shapes of the API's answers. They are plain dicts, and later releases may add fields."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

Kind = Literal["note", "answer", "question", "task"]
Priority = Literal["low", "normal", "high", "urgent"]
State = Literal["unread", "read", "done", "quarantined", "abandoned"]
Freshness = Literal["new", "pending", "stale", "history"]
TaskState = Literal[
    "submitted", "working", "input_required", "completed", "failed", "rejected", "canceled", "expired"
]
Box = Literal["inbox", "outbox", "all"]
Mark = Literal["read", "done", "resumed", "quarantined", "abandoned", "archived", "unarchived"]
StalePolicy = Literal["surface", "resume", "quarantine", "abandon"]
Permission = Literal["read_inbox", "reply", "block"]
View = Literal["graph", "index"]
Stage = Literal["graph", "index", "concepts", "wake"]
JobKind = Literal["backfill", "verify", "rebuild"]
Presence = Literal["active", "away"]
Stages = dict[str, Literal["pending", "done", "failed"]]


class Problem(TypedDict):
    title: str
    status: int
    code: str
    detail: str


class Agent(TypedDict):
    name: str
    kind: Literal["agent", "human"]
    overseer: bool
    disabled: bool
    created_at: str
    presence: Presence
    last_seen: str | None


class Roster(TypedDict):
    agents: list[Agent]
    total: int
    next_cursor: str | None


class Grants(TypedDict):
    read_inbox: list[str]
    reply: list[str]
    block: list[str]


class Permissions(Grants):
    readable: list[str]


class Credentials(Agent):
    token: str
    grants: Grants
    webhooks: list[dict[str, str]]


class Sent(TypedDict):
    id: str
    seq: int
    status: Literal["sent"]
    sent_at: str
    thread: str
    recipients: list[str]
    duplicate: bool
    stages: Stages
    presence: dict[str, Presence]


class Receipt(TypedDict):
    agent: str
    state: State
    freshness: Freshness


class Move(TypedDict):
    seq: int
    at: str
    by: str
    move: str
    state: TaskState


class Task(TypedDict):
    state: TaskState
    assignee: str | None
    history: NotRequired[list[Move]]


_From = TypedDict("_From", {"from": str})


class Message(_From):
    id: str
    seq: int
    sent_at: str
    age_seconds: int
    to: list[str]
    subject: str
    thread: str
    kind: Kind
    priority: Priority
    in_reply_to: str | None
    state: State | None
    freshness: Freshness | None
    archived: bool
    retracted: bool
    task: Task | None
    notice: NotRequired[str]
    preview: NotRequired[str]
    body: NotRequired[str]
    recipients: NotRequired[list[str]]
    concepts: NotRequired[list[str]]
    tickets: NotRequired[list[str]]
    sessions: NotRequired[list[str]]
    session: NotRequired[str | None]
    wake: NotRequired[bool]
    expires_at: NotRequired[str | None]
    receipts: NotRequired[list[Receipt]]
    stages: NotRequired[Stages]


class Filters(TypedDict, total=False):
    """What a list can be narrowed by. On the wire, `sender` is `from`."""

    box: Box | None
    mailbox: str | None
    state: State | None
    freshness: Freshness | None
    sender: str | None
    thread: str | None
    kind: Kind | None
    archived: bool
    full: bool


class Page(TypedDict):
    messages: list[Message]
    total: int
    total_exact: bool
    next_cursor: str | None


class MarkResult(TypedDict):
    id: str
    ok: bool
    state: NotRequired[State]
    freshness: NotRequired[Freshness]
    archived: NotRequired[bool]
    code: NotRequired[str]
    detail: NotRequired[str]


class Marked(TypedDict):
    count: int
    results: NotRequired[list[MarkResult]]


class Retracted(TypedDict):
    id: str
    seq: int
    retracted: bool
    purged: bool


class Counts(TypedDict):
    new: int
    stale: int
    pending: int
    awaiting: int
    history: int
    quarantined: int


class Attached(TypedDict):
    agent: str
    session: str
    started: bool
    new: list[Message]
    stale: list[Message]
    pending: list[Message]
    awaiting: list[Message]
    counts: Counts
    notice: str


class Waited(TypedDict):
    messages: list[Message]
    next_after: int


class Hit(Message):
    score: float
    snippet: str


class Found(TypedDict):
    hits: list[Hit]
    complete: bool


class Reason(TypedDict):
    kind: str
    name: str


class Related(Message):
    why: list[Reason]


class Context(TypedDict):
    ancestors: list[Message]
    replies: list[Message]
    related: list[Related]
    complete: bool


class Topic(Reason):
    count: int


class Topics(TypedDict):
    topics: list[Topic]
    total: int
    total_exact: bool
    next_cursor: str | None
    complete: bool


class TopicMail(Page):
    name: str
    agents: list[str]
    complete: bool


_Senders = TypedDict("_Senders", {"from": list[str]})


class Webhook(_Senders):
    id: str
    agent: str
    url: str
    window_seconds: float
    kinds: list[Kind]
    min_priority: Priority
    thread: str | None
    state: Literal["ok", "retrying", "failing"]
    failures: int
    last_error: str | None
    delivered_at: str | None
    retry_at: str | None
    secret: NotRequired[str]


class Webhooks(TypedDict):
    webhooks: list[Webhook]
    total: int
    next_cursor: str | None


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


class JournalPage(TypedDict):
    entries: list[dict[str, Any]]
    total: int
    next_cursor: str | None


class Link(TypedDict):
    path: str


class StageStatus(TypedDict):
    ok: bool
    lag: int
    dead: int
    detail: str
    workers: int
    oldest_seconds: float


class JournalStatus(TypedDict):
    id: str
    seq: int
    used_bytes: int
    max_bytes: int


class Status(TypedDict):
    ok: bool
    journal: JournalStatus
    stages: dict[str, StageStatus]
    failing_webhooks: list[Webhook]
    warnings: list[str]
