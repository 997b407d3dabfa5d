"""The operator's page: the servers, the stages, and what mends them."""

from starlette.responses import Response

from postroom.core.errors import SetupError, TryLater
from postroom.core.model.fields import parse
from postroom.core.model.paging import Paging
from postroom.core.pipeline import dead_letters, jobs
from postroom.core.pipeline.dead_letters import RetryRequest
from postroom.core.pipeline.jobs import JobRequest
from postroom.core.webhooks import subscriptions
from producer.console import drawing, health
from producer.console.actions import ACTIONS, Action, Describe, Run, acting_page, by_name
from producer.console.visits import Visit

_ALL = "all"


@acting_page("/pipeline")
async def pipeline(visit: Visit) -> Response:
    operator, history = visit.operator_call, visit.services.lags
    found = await health.examine(operator)
    lags = {name: [*history.of(name), stage["lag"]] for name, stage in found.status["stages"].items()}
    paging, dead, dead_error = parse(Paging, {"cursor": visit.query.get("cursor")}), None, None
    try:
        dead = await dead_letters.list_dead_letters(operator, paging)
    except (SetupError, TryLater) as error:
        # A letter's event may lie in the database, and this page must work while that does not.
        dead_error = error
    return visit.show(
        "pipeline.html",
        health=found,
        lines={name: drawing.lag_line(samples) for name, samples in lags.items()},
        peaks={name: max(samples) for name, samples in lags.items()},
        span_seconds=history.span_seconds,
        dead=dead,
        dead_error=dead_error,
        dead_count=dead["total"] if dead else sum(one["dead"] for one in found.status["stages"].values()),
        flower_url=operator.settings.flower_url,
        flower_password=operator.settings.flower_password,
    )


@acting_page("/pipeline/jobs/{id}")
async def job(visit: Visit) -> Response:
    return visit.show(
        "job.html", job=await jobs.get_job(visit.operator_call, visit.request.path_params["id"])
    )


async def _retry(visit: Visit, letter: str) -> None:
    """`letter` is `STAGE SEQ`, or `all`."""
    asked = {} if letter == _ALL else dict(zip(("stage", "seq"), letter.split(), strict=False))
    await dead_letters.retry_dead_letters(visit.operator_call, parse(RetryRequest, asked))


def _starts(kind: str, *, repair: bool = False) -> Run:
    async def run(visit: Visit, view: str) -> None:
        asked = {"kind": kind, "view": None if view == _ALL else view, "repair": repair}
        await jobs.start_job(visit.operator_call, parse(JobRequest, asked))

    return run


async def _resume_webhook(visit: Visit, id: str) -> None:
    await subscriptions.resume_webhook(visit.operator_call, id)


async def _remove_webhook(visit: Visit, id: str) -> None:
    await subscriptions.remove_webhook(visit.operator_call, id)


async def _describe_webhook(visit: Visit, id: str) -> str:
    failing = await subscriptions.failing(visit.operator_call)
    return next((f"{hook['agent']}: {hook['url']}" for hook in failing if hook["id"] == id), id)


def _operators(run: Run, label: str, done: str, *warning: str, describe: Describe = by_name) -> Action:
    return Action(run, label, done, warning, for_operator=True, describe=describe)


ACTIONS.update(
    retry=_operators(_retry, "Retry", "Queued again."),
    verify=_operators(_starts("verify"), "Verify", "The check has started. Pipeline shows it under Jobs."),
    repair=_operators(
        _starts("verify", repair=True), "Repair", "The repair has started. Pipeline shows it under Jobs."
    ),
    backfill=_operators(_starts("backfill"), "Backfill", "The backfill has started."),
    rebuild=_operators(
        _starts("rebuild"),
        "Rebuild",
        "The rebuild has started.",
        "This empties the view, and makes it again from the journal. No mail is lost, and mail goes on meanwhile.",
        "Until it is done, searches or topics are incomplete, and say so. For the index that can take hours. "
        "Repair is quicker, and mends all that Verify finds.",
    ),
    resume_webhook=_operators(
        _resume_webhook,
        "Retry now",
        "The webhook is being called again. It comes back here if it goes on failing.",
    ),
    remove_webhook=_operators(
        _remove_webhook,
        "Remove webhook",
        "The webhook is removed.",
        "Its agent keeps all its mail, but this address is no longer called for it. The agent is not told.",
        describe=_describe_webhook,
    ),
)
