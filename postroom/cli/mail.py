"""Sending, listing, reading and searching."""

from typing import Any

import click

from postroom.cli import terminal
from postroom.cli.agents import print_roster
from postroom.cli.options import as_agent, choice, printed_json
from postroom.clients.blocking import Client
from postroom.core.mailbox.responses import Sent
from postroom.core.model.vocabulary import Box, Freshness, Kind, Priority, State

_draft_options = [
    click.option("--kind", type=choice(Kind)),
    click.option("--priority", type=choice(Priority)),
    click.option("--thread"),
    click.option("--concept", "concepts", multiple=True),
    click.option("--ticket", "tickets", multiple=True),
    click.option("--session", "sessions", multiple=True, help="A related session."),
    click.option("--wake/--no-wake", default=None),
    click.option("--expires-at", metavar="TIME", help="When a task expires, in RFC 3339."),
    click.option("--key", "idempotency_key", help="The idempotency key. By default a new one."),
]


def _drafting(command: Any) -> Any:
    for option in reversed(_draft_options):
        command = option(command)
    return command


def _report(sent: Sent) -> None:
    if not printed_json(sent):
        away = [name for name, presence in sent["presence"].items() if presence == "away"]
        click.echo(f"{'Already sent' if sent['duplicate'] else 'Sent'} {sent['id']} (seq {sent['seq']})")
        if away:
            click.echo(f"Away, and will find it on return: {terminal.one_line(', '.join(sorted(away)))}")


@click.command()
@click.argument("to")
@click.argument("subject")
@click.argument("body", default="")
@_drafting
@as_agent
def send(client: Client, to: str, subject: str, body: str, **draft: Any) -> None:
    """Send a message. TO is names with commas between, or '*'. A BODY of - is standard input."""
    _report(client.send(to, subject, terminal.text_or_stdin(body), **draft))


@click.command()
@click.argument("in_reply_to", metavar="ID")
@click.argument("body")
@click.option("--to", help="By default, the message's sender.")
@click.option("--subject")
@_drafting
@as_agent
def reply(client: Client, body: str, **draft: Any) -> None:
    """Reply to a message. A BODY of - is standard input."""
    _report(client.send(body=terminal.text_or_stdin(body), **draft))


@click.command()
@click.option("--box", type=choice(Box))
@click.option("--mailbox", metavar="NAME", help="Another agent's, if it lets you read it.")
@click.option("--state", type=choice(State))
@click.option("--freshness", type=choice(Freshness))
@click.option("--from", "sender", metavar="NAME")
@click.option("--thread")
@click.option("--kind", type=choice(Kind))
@click.option("--archived", is_flag=True)
@click.option("--full", is_flag=True, help="Show whole messages.")
@click.option("--limit", type=int)
@click.option("--cursor")
@as_agent
def inbox(client: Client, **filters: Any) -> None:
    """List mail, newest first. This marks nothing."""
    page = client.page(**filters)
    if printed_json(page):
        return
    if filters["full"]:
        for message in page["messages"]:
            terminal.print_message(message)
            click.echo()
    else:
        terminal.print_table(map(terminal.headline, page["messages"]))
    total = f"{'' if page['total_exact'] else 'at least '}{page['total']}"
    more = f" For more: --cursor {page['next_cursor']}" if page["next_cursor"] else ""
    click.echo(f"{len(page['messages'])} of {total}.{more}" if page["total"] or more else "No mail.")


@click.command()
@click.argument("message_id", metavar="ID")
@click.option("--peek", is_flag=True, help="Leave it unread.")
@as_agent
def read(client: Client, message_id: str, peek: bool) -> None:
    """Show a message, then mark it read."""
    message = client.get(message_id)
    if not printed_json(message):
        terminal.print_message(message)
    # Only after it has been written out: mail that nobody saw must stay unread.
    if message["state"] == "unread" and not peek:
        client.mark(message["id"])


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--from", "sender", metavar="NAME")
@click.option("--thread")
@click.option("--since", metavar="TIME")
@click.option("--until", metavar="TIME")
@click.option("--limit", type=int)
@as_agent
def search(client: Client, words: tuple[str, ...], **filters: Any) -> None:
    """Search the mail that you may read, by meaning and by words."""
    found = client.search(" ".join(words), **filters)
    if printed_json(found):
        return
    for hit in found["hits"]:
        terminal.print_table([terminal.headline(hit)])
        click.echo(f"    {terminal.one_line(hit['snippet'], 300)}")
    if not found["hits"]:
        click.echo("Nothing found.")
    if not found["complete"]:
        click.echo("Some of your mail is not indexed yet.")


@click.command()
@click.argument("to")
@click.argument("subject")
@click.argument("body", default="")
@click.option("--timeout", type=click.FloatRange(0), default=300, metavar="SECONDS", show_default=True)
@as_agent
def ask(client: Client, to: str, subject: str, body: str, timeout: float) -> None:
    """Send a question, and print its reply. Exits with 8 if none comes in time."""
    if not printed_json(answer := client.ask(to, subject, terminal.text_or_stdin(body), timeout=timeout)):
        terminal.print_message(answer)


@click.command()
@click.option("--after", type=int, default=0, metavar="SEQ")
@click.option("--from", "sender", metavar="NAME")
@as_agent
def watch(client: Client, after: int, sender: str | None) -> None:
    """Print new mail as it comes, a line each, until Ctrl-C. This marks nothing."""
    for message in client.watch(after=after, sender=sender):
        if not printed_json(message):
            terminal.print_table([terminal.headline(message)])


@click.command()
@as_agent
def who(client: Client) -> None:
    """List the agents that you can write to, with their presence."""
    print_roster(client.agents())
