"""`postroom up` and `postroom down`."""

import click

from postroom.core.config.home import Home

_home = click.option(
    "--home",
    metavar="DIR",
    help="The folder of the stack's data. By default POSTROOM_HOME, or else in the user's data folder.",
)


@click.command()
@_home
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The API's port, which the home then keeps. At first 8700, or any if that is taken.",
)
def up(home: str | None, port: int | None) -> None:
    """Run Postroom on this machine, until Ctrl-C.

    The servers that it lacks are fetched into the user's cache. It needs no Docker and no root.
    """
    from postroom.stack import run

    run.up(Home.find(home), port)


@click.command()
@_home
def down(home: str | None) -> None:
    """Stop a home's `postroom up`, or whatever a killed one left running."""
    from postroom.cli.options import warn_of_misspellings
    from postroom.stack import home_lock

    warn_of_misspellings()
    found = Home.find(home)
    click.echo(
        f"Stopped Postroom in {found.path}." if home_lock.down(found) else f"Nothing runs in {found.path}."
    )
