"""Erasing old mail."""

import click

from postroom.cli import moments
from postroom.cli.options import as_operator, printed_json
from postroom.clients.blocking import Operator


@click.command()
@moments.age("--older-than", "Only mail that finished at least this long ago")
@click.option("--yes", is_flag=True, help="Erase it, which cannot be undone. Without this, only count it.")
@as_operator
def erase(operator: Operator, older_than: float, yes: bool) -> None:
    """Count the finished mail that is older than an age, or with --yes, erase it (operator)."""
    if printed_json(done := operator.erase_old_mail(older_than, dry_run=not yes)):
        return
    click.echo(
        f"{'Erased' if yes else 'Would erase'} {_messages(done['messages'])} ({done['bytes']:,} bytes) "
        f"that finished before {done['before']}."
    )
    if done["kept"]:
        click.echo(
            f"Leaving {_messages(done['kept'])} of that age, for work that is open or has ended since."
        )
    if done["messages"] and not yes:
        click.echo("This was a dry run. Add --yes to erase, which cannot be undone.")


def _messages(count: int) -> str:
    return f"{count:,} message{'' if count == 1 else 's'}"
