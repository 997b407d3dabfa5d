"""The options that many commands share, and the client that they choose."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args

import click

from postroom.cli.terminal import print_json, warn
from postroom.clients.short_lived import ShortLivedClient, ShortLivedOperator
from postroom.core.config import environment, spelling
from postroom.core.errors import InvalidRequest, SetupError
from postroom.core.model import names
from postroom.core.model.vocabulary import Priority

Command = Callable[..., Any]
_RETRY_SECONDS = 2

home = click.option("--home", metavar="DIR", help="The local stack's folder. By default POSTROOM_HOME.")
url = click.option("--url", metavar="URL", help="A Postroom other than the home's. By default POSTROOM_URL.")
agent = click.option("--as", "agent", metavar="NAME", help="The agent to act as. By default POSTROOM_AGENT.")
json = click.option("--json", is_flag=True, help="Print the API's answer as JSON.")


def in_project(meaning: str) -> Callable[[Command], Command]:
    return click.option("--project", metavar="NAME", type=names.project_name, help=meaning)


of_project = click.option(
    "--project",
    metavar="NAME",
    type=names.project_or_all,
    help="A project, or '*' for all. By default an agent's own, and for the operator all.",
)


def choice(literal: object) -> "click.Choice[str]":
    return click.Choice(get_args(literal), case_sensitive=False)


def several(*flags: str, metavar: str, meaning: str) -> Callable[[Command], Command]:
    """An option that may be repeated, or have commas. The command gets a list, or None if it was not given."""
    explanation = f"{meaning} Repeat it, or put commas between."
    return click.option(*flags, metavar=metavar, multiple=True, help=explanation, callback=_listed)


def _listed(_: click.Context, option: click.Parameter, typed: tuple[str, ...]) -> list[str] | None:
    groups = [one.replace(",", " ").split() for one in typed]
    # Passing over an unset shell variable would drop a prerequisite, or take anyone's tasks.
    if not all(groups):
        raise click.BadParameter("It is empty. Give a value, or leave the option out.")
    # The prerequisite after the comma would be taken as the body.
    if option.name == "depends_on" and any(one.endswith(",") for one in typed):
        raise click.BadParameter("It ends with a comma. Put no space after one, or quote the whole list.")
    return [word for group in groups for word in group] or None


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


def as_either(*, operator_by_default: bool) -> Callable[[Command], Command]:
    """As `as_agent`, but with --operator, or by default when no agent is named, pass the Operator."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(*, agent: str | None, operator: bool, home: str | None, json: bool, **options: Any) -> None:
            if operator and agent is not None:
                raise click.UsageError("Give either --as or --operator.")
            warn_of_misspellings()
            caller = (
                _operator(home)
                if operator or (operator_by_default and not _names_an_agent(agent))
                else ShortLivedClient(agent, home=home, retry_seconds=_RETRY_SECONDS)
            )
            with caller:
                command(caller, **options)

        flag = click.option("--operator", is_flag=True, help="Act with the operator's token.")
        return agent(flag(home(json(run))))

    return decorate


def _names_an_agent(agent: str | None) -> bool:
    return agent is not None or any(map(environment.variables().get, ("POSTROOM_TOKEN", "POSTROOM_AGENT")))


def _operator(home: str | None) -> ShortLivedOperator:
    try:
        return ShortLivedOperator(home=home, retry_seconds=_RETRY_SECONDS)
    except InvalidRequest as error:
        if error.code == "no_token":
            error.detail += " Or act as an agent, with --as NAME."
        raise
