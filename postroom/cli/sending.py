"""Sending, replying and asking."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import click

from postroom.cli import bodies, moments, terminal
from postroom.cli.dashes import TextCommand
from postroom.cli.options import as_agent, choice, printed_json, several
from postroom.clients.blocking import Client
from postroom.core.errors import Conflict, Unconfirmed
from postroom.core.model.vocabulary import Kind, Priority

if TYPE_CHECKING:
    from postroom.core.mailbox.responses import Sent

_cc = several("--cc", metavar="NAME", meaning="Who gets a quiet copy, and owes nothing.")
_attach = click.option("--attach", "attachments", metavar="FILE", multiple=True, help="May be repeated.")
_supersedes = click.option("--supersedes", metavar="ID", help="An earlier message that this one replaces.")
_draft_options = [
    bodies.file_option,
    _cc,
    _attach,
    _supersedes,
    click.option("--kind", type=choice(Kind)),
    click.option("--priority", type=choice(Priority)),
    click.option("--thread"),
    click.option("--concept", "concepts", multiple=True),
    click.option("--ticket", "tickets", multiple=True),
    click.option("--session", "sessions", multiple=True, help="A related session."),
    click.option("--wake/--no-wake", default=None),
    moments.future("--expires-at", "When a task expires"),
    moments.future("--deliver-at", "When it arrives"),
    several("--depends-on", metavar="ID", meaning="A task that must be completed before this one."),
    moments.span("--lease", "lease_seconds", meaning="How long a task's silent assignee keeps it"),
    click.option("--key", "idempotency_key", help="The idempotency key. By default a new one."),
]
_TIMES = {"--expires-at": "expires_at", "--deliver-at": "deliver_at"}


def _drafting(command: Any) -> Any:
    for option in reversed(_draft_options):
        command = option(command)
    return command


def _send(client: Client, body: str, draft: dict[str, Any]) -> None:
    if draft["attachments"] and os.path.isfile(body):  # noqa: PTH113 (Path's raises for a long name)
        terminal.warn(f"{body} was taken for the BODY, and is not attached. Give --attach before each file.")
    if draft["depends_on"] and (body.removeprefix("#").isdecimal() or body.startswith("MESSAGE:")):
        terminal.warn(
            f"{body[:50]!r} is taken as the body. If it is a prerequisite, join the ids with commas."
        )
    try:
        sent = client.send(body=body, **draft)
    except (Unconfirmed, Conflict) as error:
        # A span gives another time at each run, which makes it another message under the same key.
        times = {option: draft[name] for option, name in _TIMES.items() if draft[name]}
        if times and isinstance(error, Unconfirmed):
            error.detail += f" Repeat it with `{' '.join(f'{option} {at}' for option, at in times.items())}`."
        elif times and error.code == "idempotency_conflict":
            error.detail += f" To repeat a send, give {' and '.join(times)} as the same time, not as a span."
        raise
    if not printed_json(sent):
        _report(sent)


def _report(sent: Sent) -> None:
    click.echo(f"{'Already sent' if sent['duplicate'] else 'Sent'} {sent['id']} (seq {sent['seq']})")
    for line in _held_back(sent) or _absent(sent):
        click.echo(terminal.plain(line))
    if not sent["recipients"] and "deliver_at" not in sent:
        click.echo("The group has no other member yet. Whoever joins will find it.")
    if unread := sent.get("unread_in_thread"):
        import shlex

        listing = f"postroom inbox --state unread --thread {shlex.quote(sent['thread'])}"
        click.echo(terminal.plain(f"You have {unread} unread in this thread. `{listing}` lists that mail."))


def _held_back(sent: Sent) -> list[str]:
    lines = []
    if deliver_at := sent.get("deliver_at"):
        lines.append(f"Scheduled for {terminal.moment(str(deliver_at))}")
    if blocked_by := sent.get("blocked_by"):
        lines.append(f"Blocked by: {terminal.prerequisites(blocked_by)}")
    return lines


def _absent(sent: Sent) -> list[str]:
    away = {name for name, presence in sent["presence"].items() if presence == "away"}
    # An older server gives neither `connected` nor `unread_in_thread`.
    idle = {name for name in away if sent.get("connected", {}).get(name)}
    groups = (("Idle, and connected", idle), ("Away, and will find it on return", away - idle))
    return [f"{title}: {terminal.one_line(', '.join(sorted(names)))}" for title, names in groups if names]


@click.command(cls=TextCommand)
@click.argument("to")
@click.argument("subject")
@click.argument("body", default="")
@_drafting
@as_agent
def send(client: Client, body: str, body_file: str | None, **draft: Any) -> None:
    """Send a message. TO is names and group:NAME with commas between, or '*'. A BODY of - is standard input."""
    _send(client, bodies.read(body, body_file), draft)


@click.command(cls=TextCommand)
@click.argument("in_reply_to", metavar="ID")
@click.argument("body", required=False)
@click.option("--to", help="By default, the message's sender.")
@click.option("--all", "reply_all", is_flag=True, help="Also to its other recipients, and its cc.")
@click.option("--subject")
@_drafting
@as_agent
def reply(client: Client, body: str | None, body_file: str | None, **draft: Any) -> None:
    """Reply to a message. A BODY of - is standard input."""
    if body is None and body_file is None and not draft["attachments"]:
        raise click.UsageError("Give a BODY, or `-` to send what is piped in, or `--body-file FILE`.")
    _send(client, bodies.read(body, body_file), draft)


@click.command(cls=TextCommand)
@click.argument("forward", metavar="ID")
@click.argument("to")
@click.argument("body", default="")
@click.option("--subject", help="By default, from the message's own.")
@_drafting
@as_agent
def forward(client: Client, body: str, body_file: str | None, **draft: Any) -> None:
    """Pass a message on, with its attachments. BODY goes above its text."""
    _send(client, bodies.read(body, body_file), draft)


@click.command(cls=TextCommand)
@click.argument("to")
@click.argument("subject")
@click.argument("body", default="")
@bodies.file_option
@_cc
@_attach
@_supersedes
@click.option("--timeout", type=click.FloatRange(0), default=300, metavar="SECONDS", show_default=True)
@as_agent
def ask(client: Client, body: str, body_file: str | None, **question: Any) -> None:
    """Send a question, and print its reply. Exits with 8 if none comes in time."""
    if not printed_json(answer := client.ask(body=bodies.read(body, body_file), **question)):
        terminal.print_message(answer)
