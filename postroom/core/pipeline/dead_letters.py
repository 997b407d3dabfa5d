"""The events that a stage has parked."""

from typing import Annotated

from postroom.core.model import limits, times
from postroom.core.model.fields import Request, Seq, any_case
from postroom.core.model.paging import Paging
from postroom.core.model.vocabulary import Stage
from postroom.core.operation import Call, Who, operation
from postroom.core.pipeline import scripts
from postroom.core.pipeline.queues import STAGES
from postroom.core.pipeline.responses import DeadLetters, Retried


class RetryRequest(Request):
    stage: Annotated[Stage, any_case] | None = None
    seq: Seq | None = None


@operation("GET /v1/dead-letters", who=Who.OPERATOR)
async def list_dead_letters(call: Call, paging: Paging) -> DeadLetters:
    """The events that a stage has parked, each with its error (operator)."""
    skip, limit = int(paging.cursor or 0), limits.page_size(call.settings, paging.limit, default=50)
    found = (await call.read(scripts.list_dead_letters(stages=STAGES, skip=skip, limit=limit))).result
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


@operation("POST /v1/dead-letters/retry", who=Who.OPERATOR)
async def retry_dead_letters(call: Call, request: RetryRequest) -> Retried:
    """Try parked events again: all, one stage's, or one (operator)."""
    stages = [request.stage] if request.stage else STAGES
    return {"count": (await call.change(scripts.retry_dead_letters(stages=stages, seq=request.seq))).result}
