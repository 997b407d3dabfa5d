"""Plugging coding agents in: `connect`, and the two commands that it has their clients run."""

from contextlib import suppress
from pathlib import Path

import click

from postroom import locating
from postroom.cli import options, terminal
from postroom.core.errors import SetupError
from postroom.home import Home
from postroom.integrations import hooks
from postroom.integrations.dialects import DIALECTS
from postroom.integrations.identity import Identity, register

_client = click.Choice(tuple(DIALECTS), case_sensitive=False)
_name = click.option("--as", "name", metavar="NAME", help="The agent, unless POSTROOM_AGENT names another.")
_url = click.option("--url", metavar="URL", help="A Postroom other than the home's. By default POSTROOM_URL.")


@click.command()
@click.argument("client", type=_client)
@click.option("--as", "name", metavar="NAME", required=True, help="The agent. A new one is registered.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@options.home
@_url
def connect(client: str, name: str, dry_run: bool, home: str | None, url: str | None) -> None:
    """Give a coding agent its mail tools and hooks, in this folder's project."""
    from postroom.integrations import connecting

    dialect, name, url = DIALECTS[client], locating.agent_name(name), url or locating.remote_url(home)
    identity = Identity(name, home, url)
    remote = url and identity.api_url()
    files = connecting.plan(dialect, Path.cwd(), name=name, home=Home.find(home).path, url=remote)
    if dry_run:
        if not _has_token(identity, name):
            click.echo(f"Would register {name}.")
        for file in files:
            click.echo(terminal.plain(file.diff() or f"Up to date: {file.path}"))
        return
    if not _has_token(identity, name):
        register(home, identity.api_url(), name)
        click.echo(f"Registered {name}.")
    for file in files:
        if file.changed:
            file.save()
        click.echo(terminal.plain(f"Wrote {file.path}" if file.changed else f"Up to date: {file.path}"))
    click.echo(dialect.next_step)


def _has_token(identity: Identity, name: str) -> bool:
    with suppress(SetupError):
        return locating.token_file(identity.home, identity.api_url(), name).exists()
    # No stack runs in the home, which keeps its tokens all the same.
    return Home.find(identity.home).token_file(name).exists()


class _Hook(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            # To a client, the usual exit code 2 means "do not stop", at every turn.
            error.show()
            ctx.exit(0)


@click.command(cls=_Hook)
@click.argument("event", type=click.Choice(("session-start", "stop")))
@click.option("--client", type=_client, default="claude", show_default=True, help="Whose format to print.")
@_name
@options.home
@_url
def hook(event: str, client: str, name: str | None, home: str | None, url: str | None) -> None:
    """Brief an agent as its session starts, or tell it of new mail as it stops. Always exits with 0."""
    hooks.run(event, DIALECTS[client], Identity(name, home, url))


@click.command()
@_name
@options.home
@_url
@click.option(
    "--result-chars",
    type=int,
    metavar="N",
    help="Cut a longer result to N characters, with notes on how to read on. By default results are whole.",
)
def mcp(name: str | None, home: str | None, url: str | None, result_chars: int | None) -> None:
    """Serve Postroom's MCP tools on standard input and output."""
    from postroom.integrations import proxy

    proxy.run(Identity(name, home, url), result_chars=result_chars)
