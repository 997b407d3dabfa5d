"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from postroom.core.journal.portions import Portion
from postroom.core.journal.script import script
from postroom.core.journal.scripts import Progress
from postroom.core.mailbox.responses import Counts, Stages
from postroom.core.model.vocabulary import Box, Freshness, Kind, Presence, Priority, State, TaskState

# What `render_message`, in `lib/render.lua`, gives. `messages.shape` makes an answer of it.
Rendered = dict[str, Any]


class Accepted(TypedDict):
    id: str
    seq: int
    at: int
    recipients: Sequence[str]
    presence: dict[str, Presence]
    connected: NotRequired[dict[str, bool]]
    thread: NotRequired[str]
    unread_in_thread: NotRequired[int]
    may_have_old_unread: NotRequired[bool]
    stages: NotRequired[Stages]
    blocked_by: NotRequired[Sequence[str]]


class Listed(TypedDict):
    messages: Sequence[Rendered]
    total: int
    exact: bool
    next: NotRequired[int]
    important: NotRequired[Sequence[Rendered]]


class Newest(TypedDict):
    messages: Sequence[Rendered]
    archived: Sequence[int]
    head: int
    others: NotRequired[bool]
    next: NotRequired[int]


class Summary(TypedDict):
    count: int
    unread: int
    asking: bool
    root: NotRequired[int]


class Summaries(TypedDict):
    threads: Sequence[Summary]


class ThreadPart(TypedDict):
    seqs: str
    after: NotRequired[int]
    root: NotRequired[int]
    asking: NotRequired[Sequence[int]]


class Look(TypedDict):
    messages: Sequence[Rendered]
    renew_ms: NotRequired[int]


class Marks(Progress, total=False):
    results: Sequence[dict[str, Any]]


class SessionReport(TypedDict):
    agent: str
    session: str
    counts: Counts
    important: Sequence[Rendered]
    asked: Sequence[Rendered]
    new: Sequence[Rendered]
    stale: Sequence[Rendered]
    pending: Sequence[Rendered]
    awaiting: Sequence[Rendered]


class Attaching(Progress, total=False):
    started: bool
    previous_seen: int
    report: SessionReport


class Retraction(TypedDict):
    id: str
    seq: int
    purged: bool
    in_database: NotRequired[bool]
    had_attachments: NotRequired[bool]


class ImportStep(TypedDict):
    results: Sequence[Any]
    registered: Sequence[str]


class Replies(TypedDict):
    seqs: Sequence[int]
    after: NotRequired[int]


class Readable(TypedDict):
    seqs: Sequence[int]
    before: NotRequired[int]


class Cleared(TypedDict):
    scope: dict[str, Any]
    caught_up: bool
    embedded: bool
    written_through: int
    id: NotRequired[str]
    seq: NotRequired[int]
    sender: NotRequired[str]
    group: NotRequired[str]


class Successors(TypedDict):
    found: Sequence[Sequence[int]]
    waiting: Sequence[int]


@script("mailbox/send_message.lua")
def send_message(
    text: bytes,
    /,
    *,
    message: Mapping[str, Any],
    to: Sequence[str] | None,
    wake: bool | None,
    retry_key: str | None,
    fingerprint: str | None,
    invite_only: bool,
    loop_limit: int,
    sends_per_minute: int,
    has_database: bool = False,
) -> Accepted: ...


@script("mailbox/send_in_thread.lua")
def send_in_thread(
    text: bytes,
    /,
    *,
    message: Mapping[str, Any],
    to: Sequence[str] | None,
    wake: bool | None,
    has_subject: bool,
    retry_key: str | None,
    fingerprint: str | None,
    invite_only: bool,
    loop_limit: int,
    sends_per_minute: int,
    has_database: bool = False,
) -> Accepted: ...


@script("mailbox/send_with_extras.lua")
def send_with_extras(
    text: bytes,
    /,
    *,
    extras: Mapping[str, Any],
    message: Mapping[str, Any],
    to: Sequence[str] | None,
    wake: bool | None,
    has_subject: bool,
    retry_key: str | None,
    fingerprint: str | None,
    invite_only: bool,
    loop_limit: int,
    sends_per_minute: int,
    has_database: bool = False,
) -> Accepted: ...


@script("mailbox/count_unread_in_thread.lua")
def count_unread_in_thread(*, thread: str, sent: int) -> int: ...


@script("mailbox/get_message.lua")
def get_message(*, id: str) -> Rendered: ...


@script("mailbox/list_messages.lua")
def list_messages(
    *,
    box: Box,
    mailbox: str | None,
    state: State | None,
    freshness: Freshness | None,
    kind: Kind | None,
    sender: str | None,
    thread: str | None,
    priority: Priority | None,
    task_state: TaskState | None,
    since_ms: int | None,
    until_ms: int | None,
    archived: bool,
    full: bool,
    before: int | None,
    limit: int,
    scan_limit: int,
    most_important: int | None,
    paused: object = None,
) -> Listed: ...


@script("mailbox/list_conversations.lua")
def list_conversations(
    *,
    box: Box,
    mailbox: str | None,
    state: State | None,
    freshness: Freshness | None,
    kind: Kind | None,
    sender: str | None,
    thread: str | None,
    priority: Priority | None,
    task_state: TaskState | None,
    since_ms: int | None,
    until_ms: int | None,
    archived: bool | None,
    before: int | None,
    limit: int,
    scan_limit: int,
    paused: object = None,
) -> Newest: ...


@script("mailbox/list_threads.lua")
def list_threads(
    *, threads: Sequence[str], most: int, owner: str | None, paused: object = None
) -> Summaries: ...


@script("mailbox/read_thread.lua")
def read_thread(*, thread: str, after: int) -> ThreadPart: ...


@script("mailbox/find_arrivals.lua")
def find_arrivals(
    *,
    after: int,
    limit: int,
    first_look: bool,
    full: bool,
    passive: bool,
    important: bool,
    min_priority: Priority | None,
    sender: str | None,
    in_reply_to: str | None,
    paused: object = None,
) -> Look: ...


@script("mailbox/render_rest.lua")
def render_rest(*, messages: Sequence[Rendered]) -> Sequence[Rendered]: ...


@script("mailbox/mark_messages.lua")
def mark_messages(
    *, ids: Sequence[str], mark: str, sends_per_minute: int, again: bool, paused: object = None
) -> Marks: ...


@script("mailbox/mark_through.lua")
def mark_through(*, mark: str, through: int, sends_per_minute: int, paused: object = None) -> Progress: ...


@script("mailbox/attach_session.lua")
def attach_session(
    *,
    keep: bool,
    stale_after_ms: int | None = None,
    sends_per_minute: int | None = None,
    session_key: str | None = None,
    mark: str | None = None,
    marked: bool = False,
) -> Attaching: ...


@script("mailbox/retract_message.lua")
def retract_message(*, id: str, purge: bool, sends_per_minute: int) -> Retraction: ...


@script("mailbox/import_records.lua")
def import_records(
    *texts: bytes, records: Sequence[Mapping[str, Any]], job: Mapping[str, Any], dry_run: bool
) -> ImportStep: ...


@script("mailbox/read_clearance.lua")
def read_clearance(*, view: str, id: str | None, sender: str | None, group: str | None = None) -> Cleared: ...


@script("mailbox/get_by_seq.lua")
def get_by_seq(*, wanted: Sequence[Sequence[int]]) -> Portion[Rendered]: ...


@script("mailbox/find_replies.lua")
def find_replies(*, parents: Sequence[int], most: int, after: int) -> Replies: ...


@script("mailbox/find_successors.lua")
def find_successors(*, waiting: Sequence[int], roots: Sequence[int]) -> Successors: ...


@script("mailbox/list_readable.lua")
def list_readable(*, most: int, before: int | None) -> Readable: ...


@script("mailbox/find_seqs.lua")
def find_seqs(*, ids: Sequence[str]) -> Sequence[int]: ...


@script("mailbox/load_messages.lua")
def load_messages(*, seqs: Sequence[int], full: bool) -> Portion[dict[str, Any]]: ...
