"""How the operator starts and reads jobs."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from postroom.core.errors import NotFound
from postroom.core.journal import portions
from postroom.core.model import times
from postroom.core.model.fields import Request, any_case
from postroom.core.model.vocabulary import JobKind, View
from postroom.core.operation import Call, Who, operation
from postroom.core.pipeline import scripts
from postroom.core.pipeline.job_state import DATABASE, JobState, Tally
from postroom.core.pipeline.queues import VIEWS
from postroom.core.pipeline.responses import Job, JobReceipt, Jobs


class JobRequest(Request):
    kind: Annotated[JobKind, any_case]
    view: Annotated[View, any_case] | None = Field(
        None, description="By default both, or for a backfill the index."
    )
    limit: int | None = Field(None, ge=1, le=10**12, description="Messages to backfill, or events to verify.")
    repair: bool = Field(False, description="For verify: repair what is found.")

    @model_validator(mode="after")
    def _whole_rebuild(self) -> Self:
        if self.kind == "rebuild" and self.limit:
            raise ValueError("a rebuild empties its view, so it takes no `limit`")
        return self


@operation("POST /v1/jobs", who=Who.OPERATOR, status=202)
async def start_job(call: Call, request: JobRequest) -> Job:
    """Start a job, or get the same one if it is running (operator)."""
    view = request.view or ("index" if request.kind == "backfill" else None)
    views = _views_of(request.kind, view)
    job = JobState(kind=request.kind, view=view, views=views, limit=request.limit, repair=request.repair)
    return _shape((await call.change(scripts.start_job(job=job.model_dump(exclude_none=True)))).result)


@operation("GET /v1/jobs", who=Who.OPERATOR)
async def list_jobs(call: Call) -> Jobs:
    """The recent jobs, newest first (operator)."""
    ids = list((await call.read(scripts.list_job_ids())).result)
    saved = await portions.read_all(call.read, ids, lambda some: scripts.read_jobs(ids=some))
    found = [_shape(one["job"]) for one in saved.result]
    return {"jobs": found, "total": len(found), "next_cursor": None}


@operation("GET /v1/jobs/{id}", who=Who.OPERATOR)
async def get_job(call: Call, id: str) -> Job:
    """A job's progress and receipt (operator)."""
    if not (found := (await call.read(scripts.read_jobs(ids=[id]))).result["found"]):
        raise NotFound("There is no such job. The last 100 are kept; list them to see their ids.")
    return _shape(found[0]["job"])


def _views_of(kind: JobKind, view: View | None) -> list[str]:
    if view:
        return [view]
    return [DATABASE, *VIEWS] if kind == "verify" else list(VIEWS)


def _shape(stored: str) -> Job:
    job = JobState.model_validate_json(stored)
    count = len(_views_of(job.kind, job.view))
    start = job.after or 0
    walked = (job.cursor - start) / (job.through - start) if job.views and job.cursor > start else 0
    if job.views == ["index"]:
        # Writing keywords is a small part of the work.
        walked *= 1 - 0.95 * job.unembedded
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
        "receipt": JobReceipt(**dict(job.receipt or Tally())),  # type: ignore[typeddict-item]
    }
