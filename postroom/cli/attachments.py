"""`postroom save`"""

from collections.abc import Sequence

import click

from postroom.cli import terminal
from postroom.cli.options import as_agent, given, printed_json
from postroom.clients import policy
from postroom.clients.blocking import Client
from postroom.core.errors import NotFound


@click.command()
@click.argument("message_id", metavar="ID")
@click.argument("wanted", metavar="[ATTACHMENT]...", nargs=-1)
@click.option("--to", "folder", metavar="DIR", default=".", help="The folder. By default the working one.")
@as_agent
def save(client: Client, message_id: str, wanted: Sequence[str], folder: str) -> None:
    """Save a message's attachments, or those with these names or ids, and print their paths.

    No file is overwritten: a name that is taken gets a number.
    """
    if not folder.strip():
        raise click.BadParameter("It is empty. Give a folder, or leave the option out.", param_hint="--to")
    message = client.get(message_id, body_limit=0)
    named = {one["id"]: one for name in wanted for one in policy.attachments_named(message, name)}
    if not (chosen := list(named.values()) or message.get("attachments")):
        raise NotFound(f"{message['id']} has no attachments.")
    saved = []
    for attachment in chosen:
        path = str(client.save(message["id"], attachment, folder))
        saved.append({**attachment, "path": path})
        if not given("json"):
            click.echo(terminal.plain(path))
    printed_json({"saved": saved})
