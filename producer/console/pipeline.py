"""The operator's page."""

from starlette.responses import Response

from postroom.core.model.fields import parse
from postroom.core.model.paging import Paging
from postroom.core.pipeline import dead_letters, jobs
from postroom.core.pipeline.dead_letters import RetryRequest
from postroom.core.pipeline.jobs import JobRequest
from producer import status
from producer.console import drawing
from producer.console.visits import Visit, go, page


@page("/pipeline")
async def pipeline(visit: Visit) -> Response:
    operator, history = visit.operator_call, visit.services.lags
    found = await status.get_status(operator)
    lags = {name: [*history.of(name), stage["lag"]] for name, stage in found["stages"].items()}
    return visit.show(
        "pipeline.html",
        status=found,
        lines={name: drawing.lag_line(samples) for name, samples in lags.items()},
        peaks={name: max(samples) for name, samples in lags.items()},
        span_seconds=history.span_seconds,
        dead=await dead_letters.list_dead_letters(operator, Paging()),
        jobs=(await jobs.list_jobs(operator))["jobs"][:10],
        flower_url=operator.settings.flower_url,
    )


@page("/pipeline/retry", "POST")
async def retry(visit: Visit) -> Response:
    await dead_letters.retry_dead_letters(visit.operator_call, parse(RetryRequest, visit.form))
    return go("/pipeline")


@page("/pipeline/jobs", "POST")
async def start_job(visit: Visit) -> Response:
    await jobs.start_job(visit.operator_call, parse(JobRequest, visit.form))
    return go("/pipeline")
