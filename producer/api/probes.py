from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from postroom.core import dead_letters, jobs, replay, wire
from postroom.core.requests import Cursor, Invitation, JobRequest, Paging, Retrying
from producer import metrics, status
from producer.api.edge import Call, answer, router
from producer.console import credentials

routes = router("operations")
probes = APIRouter(tags=["operations"], generate_unique_id_function=lambda route: route.name)


@routes.get("/status", response_model=wire.Status)
async def get_status(call: Call) -> Response:
    """The journal and every stage (operator)."""
    await call.office.require_operator(call.caller)
    return answer(await status.status(call.services))


@routes.get("/dead-letters", response_model=wire.DeadLetters)
async def list_dead_letters(call: Call, paging: Annotated[Paging, Query()]) -> Response:
    """The events that a stage has parked, each with its error (operator)."""
    return answer(await dead_letters.page(call.office, call.caller, paging))


@routes.post("/dead-letters/retry", response_model=wire.Retried)
async def retry_dead_letters(call: Call, retrying: Retrying | None = None) -> Response:
    """Try parked events again: all, one stage's, or one (operator)."""
    return answer(await dead_letters.retry(call.office, call.caller, retrying or Retrying()))


@routes.post("/jobs", status_code=202, response_model=wire.Job)
async def start_job(call: Call, request: JobRequest) -> Response:
    """Start a job, or get the same one if it is running (operator)."""
    return answer(await jobs.start(call.office, call.caller, request), 202)


@routes.get("/jobs", response_model=wire.Jobs)
async def list_jobs(call: Call) -> Response:
    """The recent jobs, newest first (operator)."""
    return answer(await jobs.recent(call.office, call.caller))


@routes.get("/jobs/{id}", response_model=wire.Job)
async def get_job(call: Call, id: str) -> Response:
    """A job's progress and receipt (operator)."""
    return answer(await jobs.get(call.office, call.caller, id))


@routes.get("/journal", response_model=wire.JournalPage)
async def read_journal(call: Call, asked: Annotated[Cursor, Query()]) -> Response:
    """The journal's entries in order, with their text, for an export (operator)."""
    return answer(await replay.page(call.office, call.caller, int(asked.cursor or 0)))


@routes.post("/console/links", status_code=201, response_model=wire.Link)
async def make_console_link(call: Call, asked: Invitation | None = None) -> Response:
    """A path that signs in to the console once, as a human overseer, registered at first use (operator)."""
    await call.office.require_operator(call.caller)
    name = await credentials.overseer(
        call.office, call.caller, (asked and asked.name) or credentials.OPERATORS_AGENT
    )
    return answer({"path": f"/login/{await credentials.issue(call.office, 'link', name, call.caller)}"}, 201)


@probes.get("/metrics", response_class=PlainTextResponse, openapi_extra={"security": []})
async def get_metrics(request: Request) -> Response:
    """Prometheus metrics."""
    return Response(
        await metrics.exposition(request.app.state.services.office), media_type=CONTENT_TYPE_LATEST
    )


@probes.get("/healthz", openapi_extra={"security": []})
async def healthz() -> Response:
    """200 while the process runs."""
    return answer({"ok": True})


@probes.get("/readyz", openapi_extra={"security": []})
async def readyz(request: Request) -> Response:
    """200 once mail can be accepted."""
    await request.app.state.services.office.change("ping", None)
    return answer({"ok": True})
