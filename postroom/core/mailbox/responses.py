"""The answers about mail. Like all answers they are plain dicts, to which later releases may add fields."""

from datetime import datetime
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from postroom.core.attachments.responses import Attachment
from postroom.core.model.vocabulary import Box, Freshness, Kind, Presence, Priority, State, TaskState

Stages = dict[str, Literal["pending", "done", "failed"]]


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
    connected: dict[str, bool]
    unread_in_thread: int
    deliver_at: NotRequired[str]
    blocked_by: NotRequired[list[str]]


class Receipt(TypedDict):
    agent: str
    state: State
    freshness: Freshness
    copy: NotRequired[bool]


class Move(TypedDict):
    seq: int
    at: str
    by: str
    move: str
    state: TaskState
    note: str | None
    note_cut: NotRequired[bool]


class Task(TypedDict):
    state: TaskState
    assignee: str | None
    attempts: int
    blocked_by: NotRequired[list[str]]
    lease_seconds: NotRequired[float]
    offered_to: NotRequired[list[str]]
    ready_notice: NotRequired[int]
    result: NotRequired[str | None]
    result_preview: NotRequired[str]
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
    cc: NotRequired[list[str]]
    # The reader has it by `cc`, and owes nothing.
    copy: NotRequired[bool]
    forward: NotRequired[str]
    supersedes: NotRequired[str]
    superseded_by: NotRequired[str]
    attachments: NotRequired[list[Attachment]]
    important: NotRequired[bool]
    notice: NotRequired[str]
    deliver_at: NotRequired[str]
    closed_by: NotRequired[str]
    purged: NotRequired[bool]
    preview: NotRequired[str]
    body: NotRequired[str]
    body_chars: NotRequired[int]
    recipients: NotRequired[list[str]]
    concepts: NotRequired[list[str]]
    tickets: NotRequired[list[str]]
    sessions: NotRequired[list[str]]
    session: NotRequired[str | None]
    wake: NotRequired[bool]
    expires_at: NotRequired[str | None]
    depends_on: NotRequired[list[str]]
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
    priority: Priority | None
    task_state: TaskState | None
    since: datetime | str | None
    until: datetime | str | None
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
    important: int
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
    important: list[Message]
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
    # How many of the query's words the message has.
    words: Literal["all", "some", "none"]


class Found(TypedDict):
    hits: list[Hit]
    # Whether any hit has any of the query's words, and those that none has.
    words_found: bool
    missing_words: list[str]
    # All the caller's mail can be found by meaning and by words; or by its words, at least.
    complete: bool
    keywords_complete: bool
    # Meaning had no part in this search, because the query could not be embedded.
    keywords_only: bool
    # What those fields mean for the reader, in sentences.
    note: str | None


class Reason(TypedDict):
    kind: str
    name: str


class Related(Message):
    why: list[Reason]


class Current(Message):
    # The ids of the messages, in this context, that it replaces directly or through others.
    replaces: list[str]


class Context(TypedDict):
    ancestors: list[Message]
    replies: list[Message]
    related: list[Related]
    prerequisites: list[Message]
    dependents: list[Message]
    topics: list[Reason]
    current: list[Current]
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
    # With "search", no mail has such a topic, and these messages only have the name's words.
    # With "both", some have the topic, and the rest only its words.
    found_by: Literal["topic", "search", "both"]
    # The topics that the name was taken for, and those of a like name that were left out.
    topics: list[str]
    others: list[str]
    complete: bool
