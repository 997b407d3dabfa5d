"""Running a program as an agent."""

import time
from contextlib import suppress
from typing import Any

import click

from postroom.cli import moments, options, terminal
from postroom.core.model import names


def _senders(_: click.Context, __: click.Parameter, typed: tuple[str, ...]) -> list[str]:
    if any(names.is_group(name.lower()) for one in typed for name in one.replace(",", " ").split()):
        raise click.BadParameter(
            "It takes no group, since any member could then add someone who steers the command. Name each agent."
        )
    try:
        found = [names.agent_or_me(name) for one in typed for name in one.replace(",", " ").split()]
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None
    # As from an unset variable. It must not come to mean anyone.
    if typed and not found:
        raise click.BadParameter("It is empty. Name an agent.")
    return found


def _say(text: str) -> None:
    # The work goes on though its terminal has closed.
    with suppress(OSError):
        click.echo(f"{time.strftime('%H:%M:%S')} {terminal.one_line(text, 400)}", err=True)


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True)
@click.option("--tasks", "tasks_only", is_flag=True, help="Take only tasks, and not all waking mail.")
@click.option(
    "--from",
    "senders",
    metavar="NAME",
    multiple=True,
    callback=_senders,
    help="Act only on this agent's mail. May be repeated. Without it, anyone's mail steers the command.",
)
@click.option("--jobs", type=click.IntRange(1), default=1, show_default=True, help="How many to run at once.")
@moments.span("--timeout", "timeout_seconds", meaning="End the command, and fail its job, after this long")
@moments.span("--lease", "lease_seconds", meaning="How long a dead runner keeps its task", default="30s")
@click.option("--once", is_flag=True, help="Wait for one job, do it, and exit.")
@click.option("--resume-stale", is_flag=True, help="Also take the work that is stale at the start.")
@options.agent
@options.home
def run(**given: Any) -> None:
    """Run a program on each message or task, as an agent that needs no terminal.

    The mail is its standard input. Exit 0 completes the task, or answers the question, with its standard output.
    """
    if given["lease_seconds"] < 1:
        raise click.BadParameter("The least is 1 s.", param_hint="--lease")
    if given["timeout_seconds"] == 0:
        raise click.BadParameter("Give more than 0, or leave it out for no limit.", param_hint="--timeout")
    from postroom.core.config import settings
    from postroom.runner import starting
    from postroom.runner.orders import Orders

    starting.run(Orders(settings=settings.load(), **given), _say)
