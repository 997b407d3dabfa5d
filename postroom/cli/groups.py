"""`postroom group`: addresses with members and a shared history."""

from collections.abc import Sequence

import click

from postroom.cli import terminal
from postroom.cli.options import as_either, of_project, printed_json
from postroom.clients.blocking import Client, Operator
from postroom.core.groups.responses import Group
from postroom.core.model.names import ME


@click.group()
def group() -> None:
    """Manage groups, as the operator unless an agent is named. Write to one as group:NAME."""


def _members(caller: Client | Operator, typed: Sequence[str]) -> list[str]:
    members = [name for one in typed for name in one.replace(",", " ").split()]
    # An unset shell variable must not come to mean the caller.
    if not members and (typed or isinstance(caller, Operator)):
        raise click.UsageError("Name an AGENT, or leave it out and say who you are with --as NAME.")
    return list(dict.fromkeys(members)) or [ME]


def _show(found: Group) -> None:
    if not printed_json(found):
        click.echo(terminal.plain(f"{found['address']}: {', '.join(found['members']) or 'no members'}"))


@group.command()
@click.argument("name", metavar="GROUP")
@click.argument("agents", metavar="[AGENT]...", nargs=-1)
@as_either(operator_by_default=True)
def add(caller: Client | Operator, name: str, agents: Sequence[str]) -> None:
    """Add agents to a group, or yourself. A new group is made, with you in it."""
    _show([caller.add_member(name, agent) for agent in _members(caller, agents)][-1])


@group.command()
@click.argument("name", metavar="GROUP")
@click.argument("agents", metavar="[AGENT]...", nargs=-1)
@as_either(operator_by_default=True)
def remove(caller: Client | Operator, name: str, agents: Sequence[str]) -> None:
    """Take agents out of a group, or yourself. They keep what was delivered to them."""
    _show([caller.remove_member(name, agent) for agent in _members(caller, agents)][-1])


@group.command("list")
@of_project
@as_either(operator_by_default=True)
def list_groups(caller: Client | Operator, project: str | None) -> None:
    """List the groups, with their members."""
    if not printed_json({"groups": (found := caller.groups(project))}):
        for one in found:
            _show(one)
        if not found:
            click.echo("No groups. `postroom group add GROUP AGENT...` makes one.")
