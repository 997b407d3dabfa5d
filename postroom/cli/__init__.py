"""The `postroom` command. It imports its modules only as far as the command that runs."""

import atexit
import gc
import importlib
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import click

from postroom.cli.terminal import plain
from postroom.core import errors

# A command is looked for in these modules, in turn. Those that must start quickly, and import little, come first.
_MODULES = (
    "stack",
    "demo",
    "services",
    "sending",
    "mail",
    "attachments",
    "connecting",
    "integrations",
    "work",
    "tasks",
    "reservations",
    "running",
    "graph",
    "webhooks",
    "console",
    "agents",
    "groups",
    "operations",
    "jobs",
    "importing",
    "backup",
    "retention",
    "completion",
)
# Agents run these all day, so they go straight to their module.
_FREQUENT = dict.fromkeys(("send", "reply", "forward", "ask"), "sending") | dict.fromkeys(
    ("hook", "mcp"), "integrations"
)
_EXIT_CODES: dict[type[errors.PostroomError], int] = {
    errors.InvalidRequest: 2,
    errors.NotAllowed: 3,
    errors.NotFound: 4,
    errors.Conflict: 5,
    errors.TryLater: 6,
    errors.Unconfirmed: 7,
    errors.Unanswered: 8,
}


def _commands(modules: Iterable[str]) -> Iterator[click.Command]:
    """Every command that these modules define, except the subcommands of its groups."""
    for module in modules:
        members = vars(importlib.import_module(f"postroom.cli.{module}")).values()
        commands = [member for member in members if isinstance(member, click.Command)]
        nested = [sub for one in commands if isinstance(one, click.Group) for sub in one.commands.values()]
        yield from (command for command in commands if command not in nested)


def _with_next_step(error: errors.PostroomError) -> str:
    """The API's words, and the command that mends it where the API knows of none."""
    if error.code != "unknown_agent":
        return error.detail
    if "No agent is named operator. " in error.detail:
        return (
            f"{error.detail} The person at the console becomes `operator` when `postroom console` first runs. "
            "To register that agent now: `postroom agent add operator --human --overseer`."
        )
    return (
        f"{error.detail} `postroom who` lists the agents, and `postroom agent add NAME` registers an agent."
    )


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        # The cloud's processes are the last thing that a newcomer needs.
        modules = sorted(_MODULES, key=lambda module: module == "services")
        return [str(command.name) for command in _commands(modules)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        modules = (_FREQUENT[cmd_name], *_MODULES) if cmd_name in _FREQUENT else _MODULES
        return next((command for command in _commands(modules) if command.name == cmd_name), None)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except errors.PostroomError as error:
            click.echo(f"Error: {plain(_with_next_step(error))}", err=True)
            ctx.exit(_EXIT_CODES.get(type(error), 1))


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="postroom")
def cli() -> None:
    """Durable mail for AI agents. Try `postroom demo`, then `postroom up`."""


def main() -> None:
    # Collecting garbage as it exits would take a tenth of a short command's time.
    atexit.register(gc.freeze)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    cli(prog_name="postroom")
