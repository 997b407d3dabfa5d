"""Claiming, moving and listing tasks."""

from typing import Any

import click

from postroom.cli import board, bodies, moments, terminal
from postroom.cli.options import as_agent, as_either, choice, printed_json, several
from postroom.clients.blocking import Client, Operator
from postroom.core.errors import PostroomError, Unanswered
from postroom.core.mailbox.responses import Message, Task
from postroom.core.model.vocabulary import TaskState

_lease = moments.span("--lease", "lease_seconds", meaning="How long the claim outlasts your silence")


@click.command()
@moments.span("--timeout", meaning="How long to wait for one", default="30")
@_lease
@click.option("--heartbeats", is_flag=True, help="Let only `postroom heartbeat` renew the lease.")
@several("--from", "senders", metavar="NAME", meaning="Take only this sender's tasks.")
@click.option("--key", "idempotency_key", help="The idempotency key. By default a new one.")
@as_agent
def claim(client: Client, **options: Any) -> None:
    """Claim your next ready task, and show it. Exits with 8 if none comes in time."""
    claimed = client.claim(**options)
    message = claimed["task"]
    if not printed_json(claimed) and message:
        click.echo(_terms(message, claimed["attempt"], heartbeats=options["heartbeats"]) + "\n")
        terminal.print_message(message)
        if message["task"] and (notice := message["task"].get("ready_notice")):
            _print_results(client, notice)
    if not message:
        raise Unanswered("No task was ready in time. `postroom tasks` shows what is blocked or stale.")


def _terms(message: Message, attempt: int, *, heartbeats: bool) -> str:
    held, seq = message["task"], message["seq"]
    assert held
    claimed = f"{message['id']} (seq {seq}), attempt {attempt}."
    if held["attempts"] != attempt or held["state"] not in ("working", "input_required"):
        return f"This key claimed {claimed} That claim is over."
    if "lease_seconds" not in held:
        return f"Claimed {claimed}"
    renewal = f"`postroom heartbeat {seq} --attempt {attempt}`" if heartbeats else "call from you"
    return (
        f"Claimed {claimed}\nThe claim lapses after {terminal.span(held['lease_seconds'])} with no {renewal}."
    )


def _print_results(client: Client, seq: int) -> None:
    try:
        notice = client.get(seq)
        click.echo(f"\nIts prerequisites' results (seq {seq}):\n\n{terminal.plain(notice['body']).rstrip()}")
        if notice["state"] == "unread":
            client.mark(seq)
    except PostroomError as error:
        # An exit code would tell a script that it holds nothing.
        terminal.warn(f"The task is claimed, but reading its prerequisites' results failed. {error.detail}")


@click.command()
@click.argument("message_id", metavar="ID")
@click.argument("state", type=choice(TaskState))
@click.option("--note", default="", help="For the other party. - is standard input.")
@bodies.file_option
@click.option("--expected", type=choice(TaskState), help="Move it only from this state.")
@several("--to", metavar="NAME", meaning="With `submitted`: offer it to this agent instead.")
@_lease
@click.option("--attempt", type=click.IntRange(1), metavar="N", help="Move it only if this claim holds.")
@as_either(operator_by_default=False)
def task(
    caller: Client | Operator,
    message_id: str,
    state: TaskState,
    note: str,
    body_file: str | None,
    **move: Any,
) -> None:
    """Move a task. `working` claims it, and `submitted` releases it or takes it back."""
    moved = caller.move_task(message_id, state, note=bodies.read(note, body_file, given_as="--note"), **move)
    if not printed_json(moved):
        # Only a question has no moves.
        click.echo(_standing(moved) if moved["history"] else "The question is closed.")


def _standing(moved: Task) -> str:
    words = [f"The task is {moved['state']}" + (f" ({moved['assignee']})." if moved["assignee"] else ".")]
    if moved["state"] == "submitted" and "offered_to" in moved:
        words.append(f"It is offered to {terminal.one_line(', '.join(moved['offered_to']))}.")
    if moved.get("blocked_by"):
        words.append(f"It is blocked by {terminal.prerequisites(moved['blocked_by'])}.")
    if moved["state"] in ("working", "input_required") and "lease_seconds" in moved:
        words.append(f"Attempt {moved['attempts']} has a lease of {terminal.span(moved['lease_seconds'])}.")
    return " ".join(words)


@click.command()
@click.argument("message_id", metavar="ID")
@click.option("--attempt", type=click.IntRange(1), required=True, metavar="N", help="As `claim` gave it.")
@as_agent
def heartbeat(client: Client, message_id: str, attempt: int) -> None:
    """Renew the lease of your claim. Exits with 5 if that claim is over."""
    if not printed_json(held := client.heartbeat(message_id, attempt)):
        click.echo(_standing(held))


@click.command()
@moments.past("--since", "Show the tasks that ended from then on, by default in the last day")
@click.option("--limit", type=int, help="The most tasks in each list.")
@as_either(operator_by_default=True)
def tasks(caller: Client | Operator, since: str | None, limit: int | None) -> None:
    """Show what is ready, blocked, held and failed: all of it, unless an agent is named."""
    if not printed_json(found := caller.tasks(since=since, limit=limit)):
        board.show(found, ended="in the last day" if since is None else f"since {since}")
