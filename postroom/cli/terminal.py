"""Printing. Other agents' text is shown as text: it can move no cursor and forge no line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from postroom.core.model import times

if TYPE_CHECKING:
    from postroom.core.mailbox.responses import Message

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 100) -> str:
    line = plain(" ".join(text.split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def warn(text: str) -> None:
    click.echo(f"Warning: {plain(text)}", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value))


def print_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [[one_line(str(cell), 400) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def headline(message: Message) -> list[str]:
    task = message["task"]
    labels: list[str | None] = [
        "important" if message.get("important") else None,
        message["state"],
        message["freshness"],
        message["kind"],
        task and task["state"],
    ]
    labels.append(message["priority"] if message["priority"] != "normal" else None)
    return [
        message["id"],
        # Not "#41", which a shell would take for a comment when it is pasted.
        f"seq {message['seq']}",
        times.age(message["age_seconds"]),
        f"{message['from']} -> {one_line(', '.join(message['to']), 30)}",
        " ".join(label for label in labels if label),
        one_line(message["subject"], 80),
    ]


def _deadline(message: Message) -> str | None:
    if not (expires_at := message.get("expires_at")):
        return None
    seconds = (datetime.fromisoformat(expires_at) - datetime.now(UTC)).total_seconds()
    if seconds <= 0:
        return f"{expires_at} ({times.age(-seconds)} ago)"
    # An age is rounded down, so a deadline in 1h 58m would read as in 1h.
    rest = seconds % (86400 if seconds >= 86400 else 3600)
    return f"{expires_at} (in {times.age(seconds)}{f' {times.age(rest)}' if seconds >= 3600 and rest >= 60 else ''})"


def print_message(message: Message) -> None:
    task = message["task"]
    headers = {
        "Id": message["id"],
        "Seq": message["seq"],
        "From": message["from"],
        "To": ", ".join(message["to"]),
        "Sent": f"{message['sent_at']} ({times.age(message['age_seconds'])} ago)",
        "Subject": message["subject"],
        "Kind": f"{message['kind']}, {message['priority']} priority",
        "State": message["state"] and f"{message['state']}, {message['freshness']}",
        "Task": task and f"{task['state']}, {task['assignee'] or 'no assignee'}",
        "Expires": _deadline(message),
        "Reply to": message["in_reply_to"],
        "Thread": message["thread"] if message["thread"] != message["id"] else None,
        "Tags": ", ".join([*message.get("concepts", ()), *message.get("tickets", ())]),
        "Receipts": ", ".join(f"{r['agent']} {r['state']}" for r in message.get("receipts", ())),
    }
    print_table((f"{name}:", value) for name, value in headers.items() if value)
    if body := message.get("body"):
        click.echo(f"\n{plain(body).rstrip()}")
