"""What callers may ask for, parsed once at the edge. Limits that are settings are checked in `limits`."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from postroom.core.fields import (
    Addresses,
    Label,
    Labels,
    Limit,
    MessageId,
    MessageIds,
    Moment,
    NameOrMe,
    NewName,
    Request,
    Seq,
    Text,
    any_case,
    listed,
)
from postroom.core.wire import (
    Box,
    Freshness,
    JobKind,
    Kind,
    Mark,
    Priority,
    Stage,
    StalePolicy,
    State,
    TaskState,
    View,
)


class Invitation(Request):
    name: NewName | None = None


class Registration(Request):
    name: NewName
    kind: Annotated[Literal["agent", "human"], any_case] = "agent"
    overseer: bool = Field(False, description="May read all mail.")


class Draft(Request):
    to: Addresses | None = Field(None, description="Names, `@me`, or `*` for every agent.")
    subject: Text | None = None
    body: Text = ""
    kind: Annotated[Kind, any_case] = "note"
    priority: Annotated[Priority, any_case] = "normal"
    in_reply_to: MessageId | None = None
    thread: Label = None
    concepts: Labels = Field(default_factory=list)
    tickets: Labels = Field(default_factory=list)
    sessions: Labels = Field(default_factory=list)
    wake: bool | None = None
    expires_at: Moment | None = Field(None, description="For a task. UTC, unless it has an offset.")
    idempotency_key: Label = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for field in ("to", "subject"):
            if getattr(self, field) is None and not self.in_reply_to:
                raise ValueError(f"give `{field}`, which only a reply may leave out")
        if self.expires_at and self.kind != "task":
            raise ValueError("only a task expires: set `kind` to `task`, or leave out `expires_at`")
        return self


class Cursor(Request):
    cursor: str | None = Field(None, pattern=r"^[0-9]{0,13}$")


class Paging(Cursor):
    limit: Limit | None = None


class Listing(Paging):
    box: Annotated[Box, any_case] | None = None
    mailbox: NameOrMe | None = None
    state: Annotated[State, any_case] | None = None
    freshness: Annotated[Freshness, any_case] | None = None
    sender: NameOrMe | None = Field(None, alias="from")
    thread: Label = None
    kind: Annotated[Kind, any_case] | None = None
    archived: bool = False
    full: bool = False


class Marking(Request):
    ids: MessageIds | None = None
    through_seq: Seq | None = None
    mark: Annotated[Mark, any_case] = Field(alias="as")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.ids is None) == (self.through_seq is None):
            raise ValueError("give either `ids` or `through_seq`")
        return self


class Moving(Request):
    state: Annotated[TaskState, any_case]
    expected: Annotated[TaskState, any_case] | None = Field(None, description="Move only from this state.")
    note: Text | None = Field(None, description="For the other party.")


class Retracting(Request):
    purge: bool = Field(False, description="Also erase the text from the journal (operator).")


class Attaching(Request):
    session_key: Label = Field(None, description="Your own id for the conversation.")
    stale_policy: Annotated[StalePolicy, any_case] = "surface"
    stale_after_seconds: float = Field(3600, ge=0, allow_inf_nan=False)


class Watching(Request):
    after: Seq = 0
    sender: NameOrMe | None = Field(None, alias="from")
    in_reply_to: MessageId | None = None
    limit: Limit | None = None


class Waiting(Watching):
    timeout: float | None = Field(None, ge=0, allow_inf_nan=False, description="In seconds; 30 by default.")


class Search(Request):
    query: Text
    limit: Limit | None = None
    sender: NameOrMe | None = Field(None, alias="from")
    thread: Label = None
    since: Moment | None = None
    until: Moment | None = None

    @field_validator("query")
    @classmethod
    def _not_blank(cls, query: str) -> str:
        if not query.strip():
            raise ValueError("it is empty; say what to look for")
        return query


class Subscription(Request):
    url: Text = Field(max_length=2000)
    window_seconds: float = Field(5, ge=0, le=3600, description="How long to gather mail for one wake.")
    senders: Annotated[list[NameOrMe], listed] = Field(default_factory=list, alias="from")
    kinds: Annotated[list[Annotated[Kind, any_case]], listed] = Field(default_factory=list)
    min_priority: Annotated[Priority, any_case] = "low"
    thread: Label = None


class Retrying(Request):
    stage: Annotated[Stage, any_case] | None = None
    seq: Seq | None = None


class JobRequest(Request):
    kind: Annotated[JobKind, any_case]
    view: Annotated[View, any_case] | None = Field(
        None, description="By default both, or for a backfill the index."
    )
    limit: int | None = Field(None, ge=1, le=10**12, description="Messages to backfill, or events to verify.")
    repair: bool = Field(False, description="For verify: mend what is found.")

    @model_validator(mode="after")
    def _whole_rebuild(self) -> Self:
        if self.kind == "rebuild" and self.limit:
            raise ValueError("a rebuild empties its view, so it takes no `limit`")
        return self
