"""Plugging coding agents in: `connect`, `disconnect` and `doctor`."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click

from postroom import connected, locating
from postroom.cli import options, terminal
from postroom.core.config import spelling
from postroom.core.config.home import Home
from postroom.core.errors import SetupError
from postroom.integrations import repositories
from postroom.integrations.commands import Commands
from postroom.integrations.dialects import DIALECTS, Dialect
from postroom.integrations.identity import Identity, register

_client = click.Choice(tuple(DIALECTS), case_sensitive=False)
_dry_run = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")


@click.command()
@click.argument("client", type=_client)
@click.option("--as", "name", metavar="NAME", required=True, help="The agent. A new one is registered.")
@options.in_project("Keep its agents apart from other repositories'. By default the one that it has, if any.")
@click.option("--no-wake", is_flag=True, help="Never start a turn while the client is idle.")
@_dry_run
@options.home
@options.url
def connect(
    client: str,
    name: str,
    project: str | None,
    no_wake: bool,
    dry_run: bool,
    home: str | None,
    url: str | None,
) -> None:
    """Give a coding agent its mail tools and hooks, in this repository."""
    from postroom.integrations.setup import connecting, notes, obstacles

    options.warn_of_misspellings()
    found, repository, url = Home.find(home), Path.cwd(), url or locating.remote_url(home)
    name = (
        locating.new_name(name, project) if project else locating.agent_name(name, connected.project_here())
    )
    identity = Identity(name, home, url)
    commands = Commands(DIALECTS[client], Identity(name, str(found.path), url and identity.api_url()))
    plan = connecting.plan(commands, repository, wake=not no_wake)
    if not _has_token(identity, name):
        if not dry_run:
            register(home, identity.api_url(), name)
        click.echo(f"{'Would register' if dry_run else 'Registered'} {name}.")
    if not dry_run:
        notes.keep(found, repository, client, plan.note)
    for file in plan.files:
        click.echo(terminal.plain(file.apply(dry_run=dry_run)))
    if shared := repositories.sharing(found, repository, name):
        terminal.warn(shared)
    if not dry_run:
        if len(projects := connected.projects_in(repository)) > 1:
            terminal.warn(
                f"This repository now has the projects {' and '.join(sorted(projects))}, so a bare name here is the "
                "default project's. Write NAME@PROJECT, or connect each client with the same --project."
            )
        for obstacle in obstacles.find(client, repository, plan.setup):
            terminal.warn(obstacle)
        click.echo(plan.setup.next_step)


def _has_token(identity: Identity, name: str) -> bool:
    with suppress(SetupError):
        return locating.token_file(identity.home, identity.api_url(), name).exists()
    # No stack runs in the home, which keeps its tokens all the same.
    return Home.find(identity.home).token_file(name).exists()


@click.command()
@click.argument("client", type=_client, required=False)
@_dry_run
@options.home
def disconnect(client: str | None, dry_run: bool, home: str | None) -> None:
    """Remove what `connect` wrote in this repository, for one client or all. The agent and its mail stay."""
    from postroom.integrations.setup import client_files, disconnecting

    repository = connected.meant(Path.cwd())
    # Every plan is made first, so that a file which cannot be edited stops them all.
    plans = {
        dialect.name: disconnecting.plan(dialect, repository, home)
        for dialect in _dialects(client)
        if client_files.are_mentioned(dialect, repository)
    }
    changed = [file for plan in plans.values() for file in plan.files.values() if file.changed]
    for file in changed:
        click.echo(terminal.plain(file.apply(dry_run=dry_run)))
    if not dry_run:
        for name, plan in plans.items():
            disconnecting.tidy(name, plan)
    if not changed:
        click.echo(
            terminal.plain(f"{client or 'Nothing'} is {'not ' * bool(client)}connected in {repository}.")
        )
    elif not dry_run:
        click.echo("A client that is running keeps its tools until you start it again.")


@click.command()
@click.argument("client", type=_client, required=False)
@options.home
def doctor(client: str | None, home: str | None) -> None:
    """Check this repository's set-up, from its settings to the server, and say what to mend. Exits with 1 if any."""
    from postroom.integrations.setup.doctor import Finding, examine

    repository = connected.meant(Path.cwd())
    findings = {dialect.name: list(examine(dialect, repository, home)) for dialect in _dialects(client)}
    if not any(findings.values()):
        advice = f"Run `postroom connect {client or 'CLIENT'} --as NAME` there."
        findings["repository"] = [
            Finding(False, f"Nothing connects {client or 'a client'} in {repository}. {advice}")
        ]
    findings["settings"] = [Finding(False, text) for text in spelling.misspellings()]
    for subject, found in findings.items():
        for one in found:
            # A line break in a path must not forge a finding.
            text = terminal.plain(one.text).replace("\n", "\\n")
            click.echo(f"{'ok  ' if one.ok else 'MEND'}  {subject}: {text}")
    if not all(one.ok for found in findings.values() for one in found):
        raise SystemExit(1)


def _dialects(client: str | None) -> Iterable[Dialect]:
    return [DIALECTS[client]] if client else DIALECTS.values()
