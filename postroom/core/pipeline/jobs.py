"""Jobs: their record, and how the operator starts and reads them. `workers/walk.py` does the work."""

import uuid
from typing import Any, Literal

from pydantic import BaseModel, Field

from postroom.core import times, wire
from postroom.core.errors import NotFound
from postroom.core.office import Office
from postroom.core.queues import VIEWS
from postroom.core.requests import JobRequest
from postroom.core.tokens import Caller


class Receipt(BaseModel):
    checked: int = 0
    repaired: int = 0
    embedded: int = 0
    skipped: int = 0
    failed: int = 0
    remaining: int = 0
    missing_count: int = 0
    extra_count: int = 0
    damaged_count: int = 0
    missing: list[wire.Finding] = Field(default_factory=list)
    extra: list[wire.Finding] = Field(default_factory=list)
    damaged: list[wire.Finding] = Field(default_factory=list)


class Job(BaseModel):
    """All that a job needs to go on after a kill. It is saved after each step."""

    id: str = Field(default_factory=lambda: f"JOB:{uuid.uuid4()}")
    kind: wire.JobKind
    view: wire.View | None = None
    limit: int | None = None
    repair: bool = False
    # The views that are left, the first being the one in hand, and how far that one has come.
    views: list[str]
    phase: Literal["start", "walk", "extras"] = "start"
    cursor: int = 0
    through: int = 0
    extended: bool = False
    scan: str | None = None
    state: Literal["running", "done", "failed"] = "running"
    error: str | None = None
    started_at: int = 0
    receipt: Receipt | None = None


def backfill_of(view: wire.View) -> dict[str, Any]:
    """A new job that fills a view, as a script takes it."""
    return Job(kind="backfill", view=view, views=[view]).model_dump(exclude_none=True)


async def start(office: Office, caller: Caller, request: JobRequest) -> wire.Job:
    await office.require_operator(caller)
    view = request.view or ("index" if request.kind == "backfill" else None)
    views = [view] if view else list(VIEWS)
    job = Job(kind=request.kind, view=view, views=views, limit=request.limit, repair=request.repair)
    return _shape((await office.change("job_start", caller, job=job.model_dump(exclude_none=True))).result)


async def get(office: Office, caller: Caller, job_id: str) -> wire.Job:
    await office.require_operator(caller)
    if not (found := (await office.read("job_read", caller, id=job_id)).result):
        raise NotFound("There is no such job. The last 100 are kept; list them to see their ids.")
    return _shape(found[0]["job"])


async def recent(office: Office, caller: Caller) -> wire.Jobs:
    await office.require_operator(caller)
    found = [_shape(one["job"]) for one in (await office.read("job_read", caller)).result]
    return {"jobs": found, "total": len(found), "next_cursor": None}


def _shape(stored: str) -> wire.Job:
    job = Job.model_validate_json(stored)
    count = 1 if job.view else len(VIEWS)
    walked = job.cursor / job.through if job.views and job.through else 0
    return {
        "id": job.id,
        "kind": job.kind,
        "view": job.view,
        "limit": job.limit,
        "repair": job.repair,
        "state": job.state,
        "started_at": times.rfc3339(job.started_at),
        "progress": round((count - len(job.views) + walked) / count, 4),
        "error": job.error,
        "receipt": wire.JobReceipt(**dict(job.receipt or Receipt())),  # type: ignore[typeddict-item]
    }
