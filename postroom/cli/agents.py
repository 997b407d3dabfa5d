"""`postroom agent`: the operator's commands for the roster."""

import click

from postroom import locating
from postroom.cli import terminal
from postroom.cli.options import as_operator, given, in_project, of_project, printed_json
from postroom.clients.blocking import Operator
from postroom.core.agents.responses import Agent, Credentials
from postroom.core.config.home import write_private


@click.group()
def agent() -> None:
    """Register agents and manage their tokens (operator)."""


def _keep(operator: Operator, credentials: Credentials, done: str) -> None:
    name = credentials["name"]
    path = locating.token_file(given("home"), operator.url, name)
    write_private(path, credentials["token"] + "\n")
    if not printed_json(credentials):
        click.echo(f"{done} {name}. Its token is in {path}, where `--as {name}` finds it.")


@agent.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--human", is_flag=True, help="A person, whom broadcasts leave out.")
@click.option("--overseer", is_flag=True, help="May read all mail.")
@in_project("Their project, as if each were written NAME@PROJECT.")
@as_operator
def add(operator: Operator, names: tuple[str, ...], human: bool, overseer: bool, project: str | None) -> None:
    """Register agents, and keep their tokens in the home."""
    for name in [locating.new_name(name, project) for name in names]:
        _keep(
            operator,
            operator.register(name, kind="human" if human else "agent", overseer=overseer),
            "Registered",
        )


@agent.command()
@click.argument("name")
@as_operator
def token(operator: Operator, name: str) -> None:
    """Replace an agent's token. The old one stops at once."""
    credentials = operator.replace_token(name)
    _keep(operator, credentials, "Replaced the token of")
    if not given("json"):
        grants: dict[str, list[str]] = {**credentials["grants"]}  # type: ignore[dict-item]
        terminal.print_table(("Review:", scope, ", ".join(held)) for scope, held in grants.items() if held)
        terminal.print_table(
            ("Review:", "webhook", hook["id"], hook["url"]) for hook in credentials["webhooks"]
        )


@agent.command()
@click.argument("name")
@as_operator
def disable(operator: Operator, name: str) -> None:
    """Stop an agent's token and its new mail, and abandon its tasks."""
    if not printed_json(found := operator.disable(name)):
        click.echo(f"Disabled {found['name']}.")


@agent.command()
@click.argument("name")
@as_operator
def enable(operator: Operator, name: str) -> None:
    """Let a disabled agent back in."""
    if not printed_json(found := operator.enable(name)):
        click.echo(f"Enabled {found['name']}.")


@agent.command("list")
@of_project
@as_operator
def list_agents(operator: Operator, project: str | None) -> None:
    """List the agents, with their presence."""
    print_roster(operator.agents(project))


def _presence(agent: Agent) -> str:
    if agent["disabled"]:
        return "disabled"
    # An older server does not say who is connected.
    if not agent.get("connected"):
        return agent["presence"]
    return "active, connected" if agent["presence"] == "active" else "idle, connected"


def print_roster(agents: list[Agent]) -> None:
    if printed_json({"agents": agents}):
        return
    terminal.print_table(
        (
            one["name"],
            one["kind"] + (", overseer" if one["overseer"] else ""),
            _presence(one),
            f"last seen {one['last_seen']}" if one["last_seen"] else "never seen",
        )
        for one in agents
    )
    if not agents:
        click.echo("No agents yet. `postroom agent add NAME` registers one.")
