"""`postroom group`: addresses with members and a shared history."""

from collections.abc import Callable, Sequence

import click

from postroom import connected, locating
from postroom.cli import terminal
from postroom.cli.options import as_either, of_project, printed_json
from postroom.clients.blocking import Client, Operator
from postroom.core.groups.responses import Group
from postroom.core.model import names


@click.group()
def group() -> None:
    """Manage groups, as the operator unless an agent is named. Write to one as group:NAME."""


def _members(caller: Client | Operator, typed: Sequence[str]) -> list[str]:
    members = [name for one in typed for name in one.replace(",", " ").split()]
    # An unset shell variable must not come to mean the caller.
    if not members and (typed or isinstance(caller, Operator)):
        raise click.UsageError("Name an AGENT, or leave it out and say who you are with --as NAME.")
    return list(dict.fromkeys(members)) or [names.ME]


def _in_its_project(operator: Operator, address: str, members: list[str]) -> tuple[str, list[str]]:
    """The operator has no project. So a bare group is the repository's, and a bare agent first the group's."""
    if project := names.project_of(address) if "@" in address else connected.project_here():
        address, roster = names.within(address, project), {agent["name"] for agent in operator.agents()}
        fellows = (locating.agent_name(member, project) for member in members)
        members = [one if one in roster else member for one, member in zip(fellows, members, strict=True)]
    return address, members


def _change(
    caller: Client | Operator, change: Callable[[str, str], Group], name: str, typed: Sequence[str]
) -> None:
    members, found = _members(caller, typed), None
    if isinstance(caller, Operator):
        name, members = _in_its_project(caller, name, members)
    try:
        for member in members:
            found = change(name, member)
    finally:
        # After a refusal too, since the changes before it stand.
        if found:
            _show(found)


def _show(found: Group) -> None:
    if not printed_json(found):
        click.echo(terminal.plain(f"{found['address']}: {', '.join(found['members']) or 'no members'}"))


@group.command()
@click.argument("name", metavar="GROUP", type=names.group_address)
@click.argument("agents", metavar="[AGENT]...", nargs=-1)
@as_either(operator_by_default=True)
def add(caller: Client | Operator, name: str, agents: Sequence[str]) -> None:
    """Add agents to a group, or yourself. A new group is made, with you in it."""
    _change(caller, caller.add_member, name, agents)


@group.command()
@click.argument("name", metavar="GROUP", type=names.group_address)
@click.argument("agents", metavar="[AGENT]...", nargs=-1)
@as_either(operator_by_default=True)
def remove(caller: Client | Operator, name: str, agents: Sequence[str]) -> None:
    """Take agents out of a group, or yourself. They can still read what was delivered to them."""
    _change(caller, caller.remove_member, name, agents)


@group.command("list")
@of_project
@as_either(operator_by_default=True)
def list_groups(caller: Client | Operator, project: str | None) -> None:
    """List the groups, with their members."""
    if not printed_json({"groups": (found := caller.groups(project))}):
        for one in found:
            _show(one)
        if not found:
            click.echo(
                "No groups here. `--project '*'` lists every project's, and `postroom group add` makes one."
            )
