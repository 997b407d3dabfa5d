"""The options that many commands share, and the client that they choose."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args

import click

from postroom.cli.terminal import print_json, warn
from postroom.clients.short_lived import ShortLivedClient, ShortLivedOperator
from postroom.core.config import spelling
from postroom.core.errors import SetupError
from postroom.core.model.vocabulary import Priority

Command = Callable[..., Any]
_RETRY_SECONDS = 2

home = click.option("--home", metavar="DIR", help="The local stack's folder. By default POSTROOM_HOME.")
url = click.option("--url", metavar="URL", help="A Postroom other than the home's. By default POSTROOM_URL.")
agent = click.option("--as", "agent", metavar="NAME", help="The agent to act as. By default POSTROOM_AGENT.")
json = click.option("--json", is_flag=True, help="Print the API's answer as JSON.")


def choice(literal: object) -> "click.Choice[str]":
    return click.Choice(get_args(literal), case_sensitive=False)


def waiting(command: Command) -> Command:
    """Add the options that `wait` and `watch` share."""
    for option in reversed(
        (
            click.option("--after", type=int, default=0, metavar="SEQ"),
            click.option("--from", "sender", metavar="NAME"),
            click.option("--min-priority", type=choice(Priority)),
            click.option(
                "--important", is_flag=True, help="Only urgent or high mail, and answers to your own work."
            ),
            click.option(
                "--passive", is_flag=True, help="As a watcher: show as connected, and make no mail old."
            ),
        )
    ):
        command = option(command)
    return command


def given(name: str) -> Any:
    """A shared option of the running command."""
    return click.get_current_context().params[name]


def printed_json(answer: object) -> bool:
    """Print the answer if --json was given, and say whether it was."""
    if given("json"):
        print_json(answer)
    return bool(given("json"))


def warn_of_misspellings() -> None:
    """For a command that does not load the settings, which would stop it at the first."""
    # A file that cannot be read is reported by whatever needs it.
    with suppress(SetupError):
        for misspelling in spelling.misspellings():
            warn(misspelling)


def as_agent(command: Command) -> Command:
    """Add --as, --home and --json, and pass the command that agent's Client."""

    @functools.wraps(command)
    def run(*, agent: str | None, home: str | None, json: bool, **options: Any) -> None:
        warn_of_misspellings()
        with ShortLivedClient(agent, home=home, retry_seconds=_RETRY_SECONDS) as client:
            command(client, **options)

    return agent(home(json(run)))


def as_operator(command: Command) -> Command:
    """Add --home and --json, and pass the command the Operator."""

    @functools.wraps(command)
    def run(*, home: str | None, json: bool, **options: Any) -> None:
        warn_of_misspellings()
        with ShortLivedOperator(home=home, retry_seconds=_RETRY_SECONDS) as operator:
            command(operator, **options)

    return home(json(run))
