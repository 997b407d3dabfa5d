"""The events that a stage has parked."""

from postroom.core import limits, times
from postroom.core.office import Office
from postroom.core.queues import STAGES
from postroom.core.requests import Paging, Retrying
from postroom.core.tokens import Caller
from postroom.core.wire import DeadLetters, Retried


async def page(office: Office, caller: Caller, paging: Paging) -> DeadLetters:
    await office.require_operator(caller)
    skip, limit = int(paging.cursor or 0), limits.page_size(office.settings, paging.limit, default=50)
    found = (await office.read("dead", caller, stages=STAGES, skip=skip, limit=limit)).result
    return {
        "dead_letters": [
            {
                "stage": letter["stage"],
                "seq": letter["seq"],
                "message_id": letter.get("message_id"),
                "error": letter["error"],
                "parked_at": times.rfc3339(letter["at"]),
            }
            for letter in found["letters"]
        ],
        "total": found["total"],
        "next_cursor": str(skip + limit) if skip + limit < found["total"] else None,
    }


async def retry(office: Office, caller: Caller, retrying: Retrying) -> Retried:
    """Each gets five more attempts."""
    await office.require_operator(caller)
    stages = [retrying.stage] if retrying.stage else STAGES
    return {
        "count": (await office.change("dead", caller, stages=stages, seq=retrying.seq, retry=True)).result[
            "total"
        ]
    }
