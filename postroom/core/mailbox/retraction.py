"""Taking a message back, and purging its text and its attachments from the files that hold them."""

from collections.abc import Awaitable, Callable

from postroom.core.attachments.erasing import erase_dropped
from postroom.core.cold.purging import erase_purged
from postroom.core.database.asynchronous import AsyncDatabase
from postroom.core.errors import SetupError, TryLater, Unconfirmed
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.journal.rewriting import rewrite_aof
from postroom.core.mailbox import scripts
from postroom.core.mailbox.requests import RetractRequest
from postroom.core.mailbox.responses import Retracted
from postroom.core.model.fields import MessageId
from postroom.core.operation import Call, Tool, Who, operation

_ATTACHMENTS_HELD = "Nobody can read the attachments through this message, but the database still holds them."
_TEXT_HELD = "Nobody can read the text, but the database may still hold it."


async def _retract_without_purge(call: Call, id: MessageId) -> Retracted:
    return await retract(call, id, RetractRequest(purge=False))


@operation(
    "DELETE /v1/messages/{id}",
    who=lambda id, request: Who.OPERATOR if request.purge else Who.AGENT,
    tool=Tool(
        "retract_message",
        "Take back a message that you sent. Readers see a placeholder, and an open task is canceled.",
        run=_retract_without_purge,
    ),
)
async def retract(call: Call, id: MessageId, request: RetractRequest) -> Retracted:
    """Retract a message that you sent, or purge any (operator)."""
    asked = scripts.retract_message(
        id=id, purge=request.purge, sends_per_minute=call.settings.sends_per_minute
    )
    found = (await call.change(asked)).result
    if request.purge:
        # Each store is cleared even if the other cannot be.
        left = [
            await _erase(call, erase_dropped, _ATTACHMENTS_HELD) if "had_attachments" in found else None,
            await _erase(call, erase_purged, _TEXT_HELD) if "in_database" in found else None,
            await _rewrite(call),
        ]
        if any(left):
            raise Unconfirmed(" ".join(filter(None, left)))
    return {"id": found["id"], "seq": found["seq"], "retracted": True, "purged": found["purged"]}


async def _erase(
    call: Call, erase: Callable[[AsyncJournal, AsyncDatabase], Awaitable[None]], still_held: str
) -> str | None:
    """Gives what is left undone, if anything."""
    try:
        await erase(call.journal, call.require_database())
    except (TryLater, SetupError) as error:
        return f"{still_held} {error.detail} Erasing goes on once it answers, and another purge then confirms that."
    return None


async def _rewrite(call: Call) -> str | None:
    try:
        await rewrite_aof(call.settings.require("journal_url"))
    except TryLater as error:
        return (
            f"The text is deleted, but may still be in the journal's files. {error.detail} "
            "Purge again, or run BGREWRITEAOF on the journal's Redis."
        )
    return None
