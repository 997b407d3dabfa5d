"""The run that the operator asks for."""

import math

from pydantic import Field

from postroom.core.model.fields import Request
from postroom.core.operation import Call, Who, operation
from postroom.core.retention.clearing import clear_files
from postroom.core.retention.responses import Erased
from postroom.core.retention.run import Run
from postroom.core.retention.shown import Shown


class EraseRequest(Request):
    older_than_seconds: float = Field(gt=0, le=10**10, strict=True)
    dry_run: bool = True


@operation("POST /v1/erase", who=Who.OPERATOR, waits=True)
async def erase_old_mail(call: Call, request: EraseRequest) -> Erased:
    """Count the finished mail that is older than an age, or with `dry_run` false, erase it (operator)."""
    age_ms = math.ceil(request.older_than_seconds * 1000)
    run = await Run.begin(call.journal, age_ms, Shown(), dry=request.dry_run)
    async for _ in run.walk():
        pass
    if not request.dry_run:
        await clear_files(call.journal, call.database)
    return run.totals
