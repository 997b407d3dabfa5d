"""Moving a task. `lib/tasks.lua` says what each move does."""

from typing import Annotated

from pydantic import Field

from postroom.core.mailbox import messages
from postroom.core.mailbox.responses import Task
from postroom.core.model import limits
from postroom.core.model.fields import MessageId, Request, Text, any_case
from postroom.core.model.vocabulary import TaskState
from postroom.core.operation import Call, Tool, Who, operation
from postroom.core.work import scripts


class MoveRequest(Request):
    state: Annotated[TaskState, any_case]
    expected: Annotated[TaskState, any_case] | None = Field(None, description="Move only from this state.")
    note: Text | None = Field(None, description="For the other party.")


@operation(
    "POST /v1/messages/{id}/task",
    who=Who.AGENT,
    tool=Tool(
        "transition_task",
        "Move a task; the other party is told. A recipient claims it (working) before starting, or declines "
        "(rejected). The assignee ends it as completed or failed, with a note, or sets input_required, working, or "
        "submitted to release it. The sender may set canceled, or working to answer input_required.",
        show=lambda task: {"state": task["state"], "assignee": task["assignee"]},
    ),
)
async def move_task(call: Call, id: MessageId, request: MoveRequest) -> Task:
    """Move a task, and tell the other party."""
    note = (request.note or "").encode()
    limits.check(call.settings, "max_body_bytes", "The size of `note` in bytes", len(note))
    reply = await call.change(
        scripts.move_task(
            note,
            id=id,
            state=request.state,
            expected=request.expected,
            sends_per_minute=call.settings.sends_per_minute,
        )
    )
    return messages.shape_task(reply.result)
