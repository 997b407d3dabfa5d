"""Sessions, marks, waiting and permissions."""

from typing import Any

import click

from postroom.cli import terminal
from postroom.cli.options import as_agent, as_operator, choice, printed_json, waiting
from postroom.clients.blocking import Client, Operator
from postroom.core.agents.responses import Permissions
from postroom.core.errors import Unanswered
from postroom.core.model.vocabulary import Mark, Permission, StalePolicy
from postroom.integrations import runners


@click.command()
@click.option("--key", "session_key", help="Your own id for the conversation. The same key changes nothing.")
@click.option("--stale-policy", type=choice(StalePolicy))
@click.option("--stale-after", "stale_after_seconds", type=float, metavar="SECONDS")
@as_agent
def attach(client: Client, **options: Any) -> None:
    """Start a session, and show what is new and what is stale."""
    if runners.job_id() and not options["session_key"]:
        # A runner's command continues the runner's session.
        options["session_key"] = runners.SESSION_KEY
    if not printed_json(attached := client.attach(**options)):
        click.echo(terminal.plain(attached["notice"]))


@click.command()
@click.argument("mark", type=choice(Mark))
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--through", "through_seq", type=int, metavar="SEQ", help="All your mail up to this seq.")
@as_agent
def mark(client: Client, mark: Mark, ids: tuple[str, ...], through_seq: int | None) -> None:
    """Mark messages that you received."""
    if bool(ids) == (through_seq is not None):
        raise click.UsageError("Give either ids or --through.")
    marked = client.mark(ids, mark) if through_seq is None else client.mark_through(through_seq, mark)
    refused = [result for result in marked.get("results", ()) if not result["ok"]]
    if not printed_json(marked):
        click.echo(f"Marked {marked['count']} {mark}.")
        for result in refused:
            click.echo(terminal.plain(f"Not {result['id']}: {result['detail']}"), err=True)
    if refused:
        raise SystemExit(5)


@click.command()
@click.option("--timeout", type=click.FloatRange(0), default=30, metavar="SECONDS", show_default=True)
@waiting
@click.option("--reply-to", "in_reply_to", metavar="ID")
@click.option("--limit", type=int)
@as_agent
def wait(client: Client, **options: Any) -> None:
    """Wait for new mail. Exits with 8 if none comes in time."""
    waited = client.wait(**options)
    if not printed_json(waited):
        terminal.print_table(map(terminal.headline, waited["messages"]))
    if not waited["messages"]:
        raise Unanswered("No new mail came in time.")


@click.command()
@click.argument("message_id", metavar="ID")
@as_agent
def retract(client: Client, message_id: str) -> None:
    """Take back a message that you sent."""
    if not printed_json(retracted := client.retract(message_id)):
        click.echo(f"Retracted {retracted['id']}.")


@click.command()
@click.argument("message_id", metavar="ID")
@as_operator
def purge(operator: Operator, message_id: str) -> None:
    """Retract a message and erase its text from the journal (operator)."""
    if not printed_json(purged := operator.purge(message_id)):
        click.echo(f"Purged {purged['id']}. docs/mailbox.md says where other copies may be.")


def _print_permissions(found: Permissions) -> None:
    if not printed_json(found):
        rows = (
            ("May read your inbox:", found["read_inbox"]),
            ("May write to you uninvited:", found["reply"]),
            ("Blocked:", found["block"]),
            ("You may read the inbox of:", found["readable"]),
        )
        terminal.print_table((title, ", ".join(names) or "nobody") for title, names in rows)


@click.command()
@as_agent
def permissions(client: Client) -> None:
    """Show who may do what with your mail."""
    _print_permissions(client.permissions())


@click.command()
@click.argument("scope", type=choice(Permission))
@click.argument("name")
@as_agent
def grant(client: Client, scope: Permission, name: str) -> None:
    """Give an agent a scope over your mail, or block it."""
    _print_permissions(client.grant(scope, name))


@click.command()
@click.argument("scope", type=choice(Permission))
@click.argument("name")
@as_agent
def revoke(client: Client, scope: Permission, name: str) -> None:
    """Undo a grant or a block."""
    _print_permissions(client.revoke(scope, name))
