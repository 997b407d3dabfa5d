"""The two commands that `connect` has a coding agent's client run."""

from contextlib import suppress

import click

from postroom.cli import options
from postroom.core.errors import InvalidRequest
from postroom.integrations import hooks
from postroom.integrations.dialects import DIALECTS
from postroom.integrations.hooks.session import Hook
from postroom.integrations.identity import Identity

_client = click.Choice(tuple(DIALECTS), case_sensitive=False)
_name = click.option("--as", "name", metavar="NAME", help="The agent, unless POSTROOM_AGENT names another.")


class _Hook(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            # To a client, the usual exit code 2 means "do not stop", at every turn.
            error.show()
            ctx.exit(0)


@click.command(cls=_Hook)
@click.argument("event", type=click.Choice(hooks.EVENTS))
@click.option("--client", type=_client, default="claude", show_default=True, help="Whose format to print.")
@_name
@options.home
@options.url
@click.option(
    "--calm", is_flag=True, help="At a stop, use Claude Code's form that does not look like an error."
)
@click.option(
    "--ask-for-watcher", is_flag=True, help="At a prompt, ask Gemini CLI's model to start the watcher."
)
def hook(
    event: str,
    client: str,
    name: str | None,
    home: str | None,
    url: str | None,
    calm: bool,
    ask_for_watcher: bool,
) -> None:
    """Tell a coding agent of its mail, at one of its client's events."""
    raise SystemExit(
        hooks.run(Hook(event, DIALECTS[client], Identity(name, home, url), calm, ask_for_watcher))
    )


@click.command()
@click.option(
    "--client", type=_client, help="The client that runs it. A second one of the same name is refused."
)
@_name
@options.home
@options.url
@click.option(
    "--result-chars",
    type=int,
    metavar="N",
    help="Cut a longer result to N characters, with notes on how to read on. By default results are whole.",
)
def mcp(
    client: str | None, name: str | None, home: str | None, url: str | None, result_chars: int | None
) -> None:
    """Serve Postroom's MCP tools on standard input and output."""
    from postroom import connected, locating
    from postroom.integrations import proxy

    if name and not client and locating.is_bare(name):
        # A name that is malformed is left for the proxy, which tells its client.
        with suppress(InvalidRequest):
            name = connected.meaning_of(locating.agent_name(name))
    proxy.run(Identity(name, home, url), client=client, result_chars=result_chars)
