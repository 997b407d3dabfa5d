"""The requests about mail. Limits that are settings are checked later, by each operation."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from postroom.core.model.fields import (
    Addresses,
    Copies,
    GroupAddress,
    Label,
    Labels,
    LeaseSeconds,
    Limit,
    Mailbox,
    MessageId,
    MessageIds,
    Moment,
    NameOrMe,
    Request,
    Seq,
    Text,
    any_case,
)
from postroom.core.model.paging import Paging
from postroom.core.model.vocabulary import Box, Freshness, Kind, Mark, Priority, StalePolicy, State, TaskState


class Draft(Request):
    to: Addresses | None = Field(None, description="Names, name@project, group:NAME, @me, or * for all.")
    cc: Copies | None = None
    subject: Text | None = None
    body: Text = ""
    kind: Annotated[Kind, any_case] = "note"
    priority: Annotated[Priority, any_case] = "normal"
    in_reply_to: MessageId | None = None
    reply_all: bool = False
    forward: MessageId | None = None
    supersedes: MessageId | None = None
    attachments: Labels | None = None
    thread: Label = None
    concepts: Labels = Field(default_factory=list)
    tickets: Labels = Field(default_factory=list)
    sessions: Labels = Field(default_factory=list)
    wake: bool | None = None
    expires_at: Moment | None = Field(None, description="For a task. UTC, unless it has an offset.")
    deliver_at: Moment | None = None
    depends_on: MessageIds | None = Field(None, description="Tasks that must be completed first.")
    lease_seconds: LeaseSeconds | None = Field(None, description="A claim lapses after this silence.")
    idempotency_key: Label = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.in_reply_to:
            if self.reply_all:
                raise ValueError("`reply_all` is for a reply: give `in_reply_to`, or leave it out")
            if self.to is None:
                raise ValueError("give `to`, which only a reply may leave out")
            if self.subject is None and not self.forward:
                raise ValueError("give `subject`, which only a reply or a forward may leave out")
        if self.expires_at and self.kind != "task":
            raise ValueError("only a task expires: set `kind` to `task`, or leave out `expires_at`")
        if self.kind != "task" and (self.depends_on or self.lease_seconds):
            field = "depends_on" if self.depends_on else "lease_seconds"
            raise ValueError(f"only a task has `{field}`: set `kind` to `task`, or leave it out")
        if self.deliver_at and self.expires_at and self.expires_at <= self.deliver_at:
            raise ValueError("it would expire before it arrives: give an `expires_at` after `deliver_at`")
        return self


class ListRequest(Paging):
    box: Annotated[Box, any_case] | None = None
    mailbox: Mailbox | None = None
    state: Annotated[State, any_case] | None = None
    freshness: Annotated[Freshness, any_case] | None = None
    sender: NameOrMe | None = Field(None, alias="from")
    thread: Label = None
    kind: Annotated[Kind, any_case] | None = None
    priority: Annotated[Priority, any_case] | None = None
    task_state: Annotated[TaskState, any_case] | None = None
    since: Moment | None = None
    until: Moment | None = None
    archived: bool = False
    full: bool = False


class GetRequest(Request):
    body_offset: int = Field(0, ge=0, description="In characters.")
    body_limit: int | None = Field(None, ge=0)


class MarkRequest(Request):
    ids: MessageIds | None = None
    through_seq: Seq | None = None
    mark: Annotated[Mark, any_case] = Field(alias="as")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.ids is None) == (self.through_seq is None):
            raise ValueError("give either `ids` or `through_seq`")
        return self


class RetractRequest(Request):
    purge: bool = Field(False, description="Also erase the text from the journal (operator).")


class AttachRequest(Request):
    session_key: Label = Field(None, description="Your own id for the conversation.")
    stale_policy: Annotated[StalePolicy, any_case] = "surface"
    stale_after_seconds: float = Field(3600, ge=0, allow_inf_nan=False)


class _Wanted(Request):
    after: Seq = 0
    sender: NameOrMe | None = Field(None, alias="from")
    in_reply_to: MessageId | None = None
    min_priority: Annotated[Priority, any_case] | None = None
    important: bool = Field(False, description="Only urgent or high mail, and answers to your own work.")
    limit: Limit | None = None


class WatchRequest(_Wanted):
    passive: bool = Field(
        False, description="For a watcher: it shows you as connected, and is not your session's call."
    )


class ActiveWaitRequest(_Wanted):
    """A model's own wait, which is never passive."""

    timeout: float | None = Field(None, ge=0, allow_inf_nan=False, description="In seconds; 30 by default.")


class WaitRequest(WatchRequest, ActiveWaitRequest):
    pass


class SearchRequest(Request):
    query: Text
    limit: Limit | None = None
    sender: NameOrMe | None = Field(None, alias="from")
    thread: Label = None
    since: Moment | None = None
    until: Moment | None = None
    kind: Annotated[Kind, any_case] | None = None
    group: GroupAddress | None = None

    @field_validator("query")
    @classmethod
    def _not_blank(cls, query: str) -> str:
        if not query.strip():
            raise ValueError("it is empty; say what to look for")
        return query
