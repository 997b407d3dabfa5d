"""Running one step of a job, or of the sweep, and saving it."""

import logging
from collections.abc import Callable

from postroom.core.errors import TryLater
from postroom.core.journal.blocking import Journal
from postroom.core.pipeline import scripts
from postroom.core.pipeline.job_state import DATABASE, MOST_MESSAGES, JobState, Tally, backfill_of
from workers.batches import describe
from workers.reconcile import Reconciler
from workers.views import View

log = logging.getLogger("postroom.jobs")

_VECTORS_POLL_MS = 250


def run_timer(
    journal: Journal,
    view: View,
    name: str,
    audit: Callable[[JobState], None] | None = None,
    probe: Callable[[], object] | None = None,
) -> None:
    """The timer is `job:ID`, or `sweep`.

    `audit` takes a step of `verify` in the database. `probe` raises while nothing can be embedded.
    """
    if name == "sweep":
        _sweep(journal, view)
    elif found := journal.run(scripts.read_jobs(ids=[name.removeprefix("job:")]))["found"]:
        _advance(journal, view, found[0], audit, probe)


def _advance(
    journal: Journal,
    view: View,
    saved_job: scripts.SavedJob,
    audit: Callable[[JobState], None] | None,
    probe: Callable[[], object] | None,
) -> None:
    stored, step = saved_job["job"], saved_job["step"]
    job = JobState.model_validate_json(stored)
    if job.state != "running" or job.views[0] not in (view.name, audit and DATABASE):
        return
    drops = job.kind == "rebuild" and job.phase == "start"
    if job.phase == "vectors" and saved_job.get("imported_through", 0) > job.through:
        # The keywords of a later import must not wait for this one's vectors.
        job.phase, job.through = "walk", saved_job["imported_through"]
    try:
        job.error = None
        if audit and job.views[0] == DATABASE:
            audit(job)
        else:
            waited = job.phase == "vectors"
            Reconciler(journal, view, job).step()
            if probe and waited and job.phase == "vectors":
                probe()
        job.most = min(2 * job.most, MOST_MESSAGES)
    except TryLater as error:
        # The step is dropped whole, and is run again when its lease lapses. Its size may have been the cause.
        waiting = JobState.model_validate_json(stored)
        waiting.error, waiting.most = f"Waiting: {error.detail}", max(1, waiting.most // 2)
        _save(journal, waiting, step, view.name)
        raise
    except Exception as error:
        log.exception("job_failed job=%s", job.id)
        job.state, job.error = "failed", describe(error)
    following = job.views[0] if job.state == "running" else None
    saved = _save(journal, job, step, following)
    if drops and not saved:
        # This worker was late, and has emptied a view that another may have begun to fill.
        journal.run(scripts.note_view_lost(view=view.name, job=backfill_of(view.name)))


def _sweep(journal: Journal, view: View) -> None:
    """A `verify --repair` that never ends, and takes one step each time."""
    fresh = JobState(id=f"sweep-{view.name}", kind="verify", repair=True, view=view.name, views=[view.name])
    found = journal.run(scripts.read_jobs(ids=[fresh.id]))["found"]
    job = JobState.model_validate_json(found[0]["job"]) if found else fresh
    if job.state != "running":
        job = fresh
    if job.phase == "start":
        Reconciler(journal, view, job).step()
    job.receipt = receipt = Tally()
    Reconciler(journal, view, job).step()
    for finding in (*receipt.missing, *receipt.extra, *receipt.damaged):
        log.warning(
            "sweep_found view=%s seq=%s message=%s", finding["view"], finding["seq"], finding["message_id"]
        )
    if receipt.repaired:
        journal.run(scripts.add_to_counter(name="sweep_repairs", by=receipt.repaired))
    _save(journal, job, found[0]["step"] if found else 0, None)


def _save(journal: Journal, job: JobState, step: int, view: str | None) -> bool:
    whole, summary = job.model_dump_json(), job.model_dump_json(exclude={"receipt"})
    wait_ms = _VECTORS_POLL_MS if job.phase == "vectors" else 0
    return journal.run(scripts.save_job(whole, summary, id=job.id, step=step, view=view, wait_ms=wait_ms))
