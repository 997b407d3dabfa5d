"""Listing, reading and searching."""

from typing import Any

import click

from postroom.cli import moments, terminal
from postroom.cli.agents import print_roster
from postroom.cli.dashes import TextCommand
from postroom.cli.options import as_agent, choice, of_project, printed_json, waiting
from postroom.clients.blocking import Client
from postroom.core.errors import TryLater
from postroom.core.model.vocabulary import Box, Freshness, Kind, Priority, State, TaskState

_since = moments.past("--since", "Only mail sent from then on")
_until = moments.past("--until", "Only mail sent up to then")


@click.command()
@click.option("--box", type=choice(Box))
@click.option("--mailbox", metavar="NAME", help="Another agent's, if it lets you read it, or group:NAME.")
@click.option("--state", type=choice(State))
@click.option("--freshness", type=choice(Freshness))
@click.option("--from", "sender", metavar="NAME")
@click.option("--thread")
@click.option("--kind", type=choice(Kind))
@click.option("--priority", type=choice(Priority))
@click.option("--task-state", type=choice(TaskState))
@_since
@_until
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
@click.option("--body-offset", type=click.IntRange(0), metavar="CHARS", help="Start this far into the body.")
@click.option("--body-limit", type=click.IntRange(0), metavar="CHARS", help="Show at most this much of it.")
@as_agent
def read(
    client: Client, message_id: str, peek: bool, body_offset: int | None, body_limit: int | None
) -> None:
    """Show a message, then mark it read if its end was shown. An ID may be a seq, here and everywhere."""
    message = client.get(message_id, body_offset=body_offset, body_limit=body_limit)
    start, shown = body_offset or 0, len(message["body"])
    whole = message.get("body_chars", shown)
    more = start + shown < whole
    if not printed_json(message):
        terminal.print_message(message, whole_result=body_offset is None and body_limit is None)
        if shown < whole:
            part = f"Characters {start + 1} to {start + shown}" if shown else "No characters"
            onward = f"--body-offset {start + shown}" + (f" --body-limit {body_limit}" if body_limit else "")
            click.echo(
                f"\n[{part} of {whole} shown. {f'To read on: {onward}' if more else 'That is the end.'}]"
            )
    # Only after it has been written out: mail that nobody saw must stay unread.
    if message["state"] == "unread" and not (peek or more or (whole and not shown)):
        client.mark(message["id"])


@click.command(cls=TextCommand)
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--from", "sender", metavar="NAME")
@click.option("--thread")
@click.option("--kind", type=choice(Kind))
@click.option("--group", metavar="NAME", help="Only mail that was sent or copied to this group.")
@_since
@_until
@click.option("--limit", type=int)
@as_agent
def search(client: Client, words: tuple[str, ...], **filters: Any) -> None:
    """Search the mail that you may read, by meaning and by words."""
    found = client.search(" ".join(words), **filters)
    if printed_json(found):
        return
    for hit in found["hits"]:
        terminal.print_table([terminal.headline(hit)])
        remark = "(by meaning only) " if hit.get("words") == "none" else ""
        click.echo(f"    {remark}{terminal.one_line(hit['snippet'], 300)}")
        if attached := hit.get("attachments"):
            click.echo(f"    Attached: {terminal.one_line(', '.join(one['name'] for one in attached), 300)}")
    if not found["hits"]:
        click.echo("Nothing found.")
    if note := found.get("note"):
        click.echo(terminal.plain(note))


@click.command()
@waiting
@as_agent
def watch(client: Client, **filters: Any) -> None:
    """Print new mail as it comes, a line each, until Ctrl-C. This marks nothing."""
    try:
        client.wait(timeout=0, limit=1, **filters)
    except TryLater as error:
        # A watch outlasts any outage, so one that can never connect would look like an empty mailbox.
        terminal.warn(f"{error.detail} Still trying.")
    for message in client.watch(**filters):
        if not printed_json(message):
            terminal.print_table([terminal.headline(message)])


@click.command()
@of_project
@as_agent
def who(client: Client, project: str | None) -> None:
    """List the agents that you can write to, with their presence."""
    print_roster(client.agents(project))
