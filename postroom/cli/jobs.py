"""Jobs and dead letters."""

import time
from typing import Any

import click

from postroom.cli import terminal
from postroom.cli.options import as_operator, choice, printed_json
from postroom.clients.blocking import Operator
from postroom.core.model.vocabulary import Stage, View
from postroom.core.pipeline.responses import Job

_view = click.argument("view", type=choice(View), required=False)
_COUNTS = {
    "verify": ("checked", "skipped", "missing_count", "extra_count", "damaged_count", "repaired", "failed"),
    "rebuild": ("checked", "repaired", "failed"),
    "backfill": ("embedded", "skipped", "failed", "remaining"),
}


def _follow(operator: Operator, job: Job) -> None:
    """Show a job until it ends. Ctrl-C leaves it running."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(job["kind"], total=1)
        while job["state"] == "running":
            progress.update(
                bar,
                completed=job["progress"],
                description=escape(terminal.one_line(job["error"] or job["kind"])),
            )
            time.sleep(0.2)
            job = operator.job(job["id"])
    receipt = job["receipt"]
    if not printed_json(job):
        for title, findings in (
            ("Missing", receipt["missing"]),
            ("Extra", receipt["extra"]),
            ("Damaged", receipt["damaged"]),
        ):
            terminal.print_table((title, f["view"], f["message_id"] or "", f["what"]) for f in findings)
        click.echo(terminal.plain(_summary(job)))
    unmended = (receipt["missing_count"] or receipt["extra_count"]) and not job["repair"]
    if job["state"] == "failed" or receipt["failed"] or receipt["damaged_count"] or unmended:
        raise SystemExit(1)


def _summary(job: Job) -> str:
    receipt: dict[str, Any] = dict(job["receipt"])
    counts = ", ".join(f"{receipt[name]} {name.removesuffix('_count')}" for name in _COUNTS[job["kind"]])
    return f"{job['kind']} {job['view'] or 'of both views'} {job['state']}: {counts}. {job['error'] or ''}".strip()


@click.command()
@_view
@click.option("--repair", is_flag=True, help="Mend what is found.")
@click.option("--limit", type=int, help="Check only this many events, from the first.")
@as_operator
def verify(operator: Operator, **options: Any) -> None:
    """Compare the journal with its checksums, the database and the views. Exits with 1 if a fault is left."""
    _follow(operator, operator.start_job("verify", **options))


@click.command()
@_view
@as_operator
def rebuild(operator: Operator, view: View | None) -> None:
    """Empty a view, or both, and remake it from the journal while mail flows."""
    _follow(operator, operator.start_job("rebuild", view))


@click.command()
@click.option("--limit", type=int, help="Embed at most this many messages.")
@as_operator
def backfill(operator: Operator, limit: int | None) -> None:
    """Embed the mail that the index lacks."""
    _follow(operator, operator.start_job("backfill", limit=limit))


@click.command()
@as_operator
def jobs(operator: Operator) -> None:
    """List the recent jobs."""
    if not printed_json({"jobs": (recent := operator.jobs())}):
        terminal.print_table(
            (job["id"], job["started_at"], f"{job['progress']:.0%}", _summary(job)) for job in recent
        )
        click.echo("" if recent else "No job has run.\n", nl=False)


@click.group()
def dead() -> None:
    """The events that a stage has parked (operator)."""


@dead.command("list")
@as_operator
def list_dead(operator: Operator) -> None:
    """List the events that a stage has parked, each with its error."""
    if not printed_json({"dead_letters": (letters := list(operator.dead_letters()))}):
        terminal.print_table((d["stage"], d["seq"], d["message_id"] or "", d["error"]) for d in letters)
        click.echo("" if letters else "No dead letters.\n", nl=False)


@dead.command()
@click.argument("stage", type=choice(Stage), required=False)
@click.argument("seq", type=int, required=False)
@as_operator
def retry(operator: Operator, stage: Stage | None, seq: int | None) -> None:
    """Try parked events again: all, one stage's, or one."""
    if not printed_json(retried := operator.retry_dead_letters(stage, seq)):
        click.echo(f"Retrying {retried['count']}.")
