"""Reserving paths. `repository` is imported late, since the commands of later modules import this one."""

from __future__ import annotations

import functools
import signal
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from postroom.cli import moments, terminal
from postroom.cli.options import Command, as_agent, as_either, of_project, printed_json
from postroom.clients.blocking import Client, Operator
from postroom.core.errors import InvalidRequest, NotFound, PostroomError
from postroom.core.model import times

if TYPE_CHECKING:
    from postroom.core.reservations.responses import Reservation

_CHECK_SECONDS = 3
_HELD_EXIT_CODE = 5


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@moments.span("--ttl", "ttl_seconds", meaning="How long it lasts, by default 1h")
@click.option("--shared", is_flag=True, help="Let others reserve these paths with --shared too.")
@click.option("--reason", help="For the others to read.")
@click.option("--task", metavar="ID", help="A task whose end or release frees it.")
@as_agent
def reserve(client: Client, paths: Sequence[str], **options: Any) -> None:
    """Reserve files or gitignore-style patterns, all or none. Asking again renews."""
    from postroom.cli import repository

    if not printed_json(made := client.reserve(repository.from_root(paths), **options)):
        verb = "Renewed" if made["renewed"] else "Reserved"
        click.echo(f"{verb} {made['id']} until {made['expires_at']}: {_paths(made)}")


@click.command()
@click.argument("named", nargs=-1, metavar="[ID|PATH]...")
@click.option("--all", "everything", is_flag=True, help="All of your own.")
@as_either(operator_by_default=False)
def release(client: Client | Operator, named: Sequence[str], everything: bool) -> None:
    """Free reservations by id, or your own by their paths."""
    if bool(named) == everything:
        raise click.UsageError("Give ids or paths, or else --all.")
    if everything and isinstance(client, Operator):
        raise click.UsageError("The operator holds no reservations. Give their ids.")
    ids = [one for one in named if one.strip().upper().removeprefix("RESERVATION:").isdecimal()]
    if (paths := [one for one in named if one not in ids]) or everything:
        mine = [one for one in client.reservations() if one["mine"]]
        ids += [one["id"] for one in (mine if everything else _made_of(paths, mine))]
    released = [client.release(one) for one in dict.fromkeys(ids)]
    if not printed_json({"released": released}):
        lines = [f"Released {one['id']}: {_paths(one)}" for one in released]
        click.echo("\n".join(lines) or "You hold no reservations.")


def _made_of(typed: Sequence[str], mine: Sequence[Reservation]) -> list[Reservation]:
    """A reservation goes whole, so only if all of its paths are named."""
    from postroom.cli import repository
    from postroom.core.reservations.patterns import spelled

    # A file may have been made or deleted since it was reserved, which changes how it is read.
    readings = [{spelled(path)} for path in repository.from_root(typed)]
    for spellings, path in zip(readings, typed, strict=True):
        with suppress(InvalidRequest):
            spellings |= {spelled(path), spelled(f"/{path}")}
    named = set[str]().union(*readings)
    found = [one for one in mine if named.issuperset(one["paths"])]
    for spellings, path in zip(readings, typed, strict=True):
        if not any(spellings.intersection(one["paths"]) for one in found):
            wider = next((one for one in mine if spellings.intersection(one["paths"])), None)
            raise NotFound(
                f"{path!r} is one of several paths of {wider['id']}. Release that, by its id."
                if wider
                else f"You hold no reservation of {path!r}. `postroom reservations` lists them."
            )
    return found


def _never_in_the_way(command: Command) -> Command:
    """With --staged, a Postroom that fails or hangs gives only a warning, so that the commit goes on."""

    def give_up(*_: object) -> None:
        raise PostroomError(f"The check took more than {_CHECK_SECONDS} s.")

    @functools.wraps(command)
    def run(**options: Any) -> None:
        if options["staged"]:
            signal.signal(signal.SIGALRM, give_up)
            signal.alarm(_CHECK_SECONDS)
        try:
            command(**options)
        except PostroomError as error:
            signal.alarm(0)
            if not options["staged"]:
                raise
            terminal.warn(f"Reservations were not checked. {error.detail}")

    return run


@click.command()
@click.argument("path", required=False)
@click.option("--staged", is_flag=True, help="Warn of staged files that others hold. For a pre-commit hook.")
@click.option("--strict", is_flag=True, help="With --staged, exit 5 if there is one.")
@of_project
@_never_in_the_way
@as_either(operator_by_default=True)
def reservations(
    client: Client | Operator, path: str | None, staged: bool, strict: bool, project: str | None
) -> None:
    """List the reservations, or those that touch PATH. Or check the files that git has staged."""
    from postroom.cli import repository

    if (staged and path) or (strict and not staged):
        raise click.UsageError("--staged takes no PATH, and --strict needs --staged.")
    if staged:
        _check_staged(client, project, strict=strict)
        return
    found = client.reservations(path and repository.from_root([path])[0], project=project)
    if not printed_json({"reservations": found}):
        terminal.print_table(
            (one["id"], one["holder"], _terms(one), _paths(one), one["reason"] or "") for one in found
        )
        click.echo("" if found else "No reservations.\n", nl=False)


def _check_staged(client: Client | Operator, project: str | None, *, strict: bool) -> None:
    from postroom import connected
    from postroom.cli import repository

    project = project or connected.project_here()
    standing = client.reservations(project=project)
    if not project and isinstance(client, Operator):
        # It is given every project's. They are left out here, since an older server knows no `project`.
        standing = [one for one in standing if "@" not in one["holder"]]
    signal.alarm(0)
    held = list(repository.held_by_others(repository.staged_files(), standing))
    if not printed_json({"held": [{"path": file, "reservation": one} for file, one in held]}):
        for file, one in held:
            why = f": {terminal.one_line(one['reason'], 200)}" if one["reason"] else "."
            terminal.warn(f"{file!r} is reserved by {one['holder']} ({one['id']}, {_terms(one)}){why}")
    if held and strict:
        click.get_current_context().exit(_HELD_EXIT_CODE)


def _paths(reservation: Reservation) -> str:
    return terminal.one_line(", ".join(reservation["paths"]), 400)


def _terms(reservation: Reservation) -> str:
    left = (datetime.fromisoformat(reservation["expires_at"]) - datetime.now(UTC)).total_seconds()
    return f"{'shared, ' if reservation['shared'] else ''}{times.age(max(left, 0))} left"
