"""`postroom webhook`"""

from typing import Any

import click

from postroom.cli import terminal
from postroom.cli.options import as_agent, as_either, choice, printed_json
from postroom.clients.blocking import Client, Operator
from postroom.core.model.vocabulary import Kind, Priority


@click.group()
def webhook() -> None:
    """Have a URL called when waking mail comes."""


@webhook.command()
@click.argument("url")
@click.option("--window", "window_seconds", type=float, metavar="SECONDS", help="How long to gather mail.")
@click.option("--from", "senders", multiple=True, metavar="NAME")
@click.option("--kind", "kinds", multiple=True, type=choice(Kind))
@click.option("--min-priority", type=choice(Priority))
@click.option("--thread")
@as_agent
def add(client: Client, **options: Any) -> None:
    """Add a webhook, and show its signing secret this once."""
    if not printed_json(added := client.add_webhook(**options)):
        click.echo(f"Added {added['id']}. Its secret is not shown again:\n{added['secret']}")


@webhook.command("list")
@as_agent
def list_webhooks(client: Client) -> None:
    """List your webhooks, with their health."""
    if not printed_json({"webhooks": (found := client.webhooks())}):
        terminal.print_table((one["id"], one["state"], one["url"], one["last_error"] or "") for one in found)
        click.echo("" if found else "No webhooks.\n", nl=False)


@webhook.command()
@click.argument("webhook_id", metavar="ID")
@as_either(operator_by_default=False)
def remove(client: Client | Operator, webhook_id: str) -> None:
    """Delete a webhook."""
    if not printed_json(removed := client.remove_webhook(webhook_id)):
        click.echo(f"Removed {removed['id']}.")


@webhook.command()
@click.argument("webhook_id", metavar="ID")
@as_either(operator_by_default=False)
def resume(client: Client | Operator, webhook_id: str) -> None:
    """End a webhook's back-off, and try it again now."""
    if not printed_json(resumed := client.resume_webhook(webhook_id)):
        click.echo(f"Resumed {resumed['id']}.")
