"""The events that a stage has parked."""

import heapq
import uuid
from typing import Annotated

from postroom.core.journal import portions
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
    letters: list[scripts.Letter] = []
    total = 0
    for stage in STAGES:
        count, page = await _page(call, stage, skip=max(0, skip - total), limit=limit - len(letters))
        letters += page
        total += count
    return {
        "dead_letters": [
            {
                "stage": letter["stage"],
                "seq": letter["seq"],
                "message_id": letter.get("message_id"),
                "error": letter["error"],
                "parked_at": times.rfc3339(letter["at"]),
            }
            for letter in letters
        ],
        "total": total,
        "next_cursor": str(skip + limit) if skip + limit < total else None,
    }


async def _page(call: Call, stage: str, *, skip: int, limit: int) -> tuple[int, list[scripts.Letter]]:
    """How many letters a stage has, and a page of them in order."""
    step = (await call.read(scripts.scan_dead_letters(stage=stage, cursor="0"))).result
    if not limit or skip >= step["total"]:
        return step["total"], []
    seqs = set(step["seqs"])
    while step["cursor"] != "0":
        step = (await call.read(scripts.scan_dead_letters(stage=stage, cursor=step["cursor"]))).result
        seqs.update(step["seqs"])
    page = heapq.nsmallest(skip + limit, seqs)[skip:]
    reply = await portions.read_all(
        call.read, page, lambda some: scripts.read_dead_letters(stage=stage, seqs=some)
    )
    return step["total"], reply.result


@operation("POST /v1/dead-letters/retry", who=Who.OPERATOR)
async def retry_dead_letters(call: Call, request: RetryRequest) -> Retried:
    """Try parked events again: all, one stage's, or one (operator)."""
    stages = [request.stage] if request.stage else STAGES
    retry = scripts.retry_dead_letters(stages=stages, id=uuid.uuid4().hex, seq=request.seq)
    return {"count": (await call.change(retry)).result}
