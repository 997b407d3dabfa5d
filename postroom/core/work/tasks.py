"""Moving a task. `lib/tasks.lua` says what each move does."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from postroom.core.mailbox import messages
from postroom.core.mailbox.responses import Task
from postroom.core.model import limits
from postroom.core.model.fields import Addresses, LeaseSeconds, MessageId, Request, Text, any_case
from postroom.core.model.names import BROADCAST
from postroom.core.model.vocabulary import TaskState
from postroom.core.operation import Call, Tool, Who, operation
from postroom.core.work import scripts


class MoveRequest(Request):
    state: Annotated[TaskState, any_case]
    expected: Annotated[TaskState, any_case] | None = Field(None, description="Move only from this state.")
    note: Text | None = None
    to: Addresses | None = None
    lease_seconds: LeaseSeconds | None = None
    attempt: int | None = Field(None, ge=1, le=10**9, description="Move only if this claim still holds.")

    @model_validator(mode="after")
    def _fits_state(self) -> Self:
        if self.to and self.state != "submitted":
            raise ValueError("`to` hands a task over: set `state` to `submitted`, or leave out `to`")
        if self.lease_seconds and self.state != "working":
            raise ValueError("only a claim has `lease_seconds`: set `state` to `working`, or leave it out")
        return self


@operation(
    "POST /v1/messages/{id}/task",
    who=Who.AGENT_OR_OPERATOR,
    tool=Tool(
        "transition_task",
        "Move a task; the other party gets your note. A recipient claims (working) first, or declines (rejected). "
        "The assignee sets completed, failed, input_required, working, or submitted to release. The sender sets "
        "canceled, working to answer input_required, or submitted to take back, hand over (to) or unblock. expected "
        "and attempt are preconditions.",
        show=lambda task: {"state": task["state"], "assignee": task["assignee"]},
    ),
)
async def move_task(call: Call, id: MessageId, request: MoveRequest) -> Task:
    """Move a task, and tell the other party. An overseer or the operator may also close a question."""
    note = (request.note or "").encode()
    limits.check(call.settings, "max_body_bytes", "The size of `note` in bytes", len(note))
    limits.check(
        call.settings, "max_recipients", "The number of recipients", len(set(request.to or ()) - {BROADCAST})
    )
    reply = await call.change(
        scripts.move_task(
            note,
            id=id,
            state=request.state,
            expected=request.expected,
            to=request.to,
            lease_ms=limits.lease_ms(call.settings, request.lease_seconds),
            attempt=request.attempt,
            invite_only=call.settings.reply_policy == "invite",
            sends_per_minute=call.settings.sends_per_minute,
        )
    )
    return messages.shape_task(reply.result, reply.naming, full=True)
