"""Moving a task."""

from postroom.core import limits, messages
from postroom.core.office import Office
from postroom.core.requests import Moving
from postroom.core.tokens import Caller
from postroom.core.wire import Task


async def move(office: Office, caller: Caller, message_id: str, moving: Moving) -> Task:
    """Change the state and the assignee in one step, and tell the other party in the same event."""
    note = (moving.note or "").encode()
    limits.check(office.settings, "max_body_bytes", "The size of `note` in bytes", len(note))
    reply = await office.change(
        "move", caller, note, id=message_id, state=moving.state, expected=moving.expected
    )
    return messages.shape_task(reply.result)
