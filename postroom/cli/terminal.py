"""Printing. Other agents' text is shown as text: it can move no cursor and forge no line."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from postroom.core.model import times

if TYPE_CHECKING:
    from postroom.core.mailbox.responses import Message, Move, Task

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


def print_table(rows: Iterable[Sequence[object]], *, indent: str = "") -> None:
    cells = [[one_line(str(cell), 400) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.echo(indent + line.rstrip())


def headline(message: Message) -> list[str]:
    task = message["task"]
    attached, cc = len(message.get("attachments", ())), ", ".join(message.get("cc", ()))
    labels: list[str | None] = [
        "important" if message.get("important") else None,
        message["state"],
        message["freshness"],
        "copy" if message.get("copy") else None,
        message["kind"],
        task and task["state"],
        "blocked" if task and task.get("blocked_by") else None,
        task and later_attempt(task),
        "scheduled" if _is_scheduled(message) else None,
        "closed" if message.get("closed_by") else None,
        "forward" if message.get("forward") else None,
        "supersedes" if message.get("supersedes") else None,
        "superseded" if message.get("superseded_by") else None,
    ]
    labels.append(message["priority"] if message["priority"] != "normal" else None)
    labels.append(f"+{attached} {'file' if attached == 1 else 'files'}" if attached else None)
    return [
        message["id"],
        # Not "#41", which a shell would take for a comment when it is pasted.
        f"seq {message['seq']}",
        times.age(message["age_seconds"]),
        f"{message['from']} -> {one_line(', '.join(message['to']), 30)}" + (cc and f" cc {one_line(cc, 30)}"),
        " ".join(label for label in labels if label),
        one_line(message["subject"], 80),
    ]


def later_attempt(task: Task) -> str | None:
    """The count of claims, where it says more than the state does."""
    attempts = task.get("attempts", 0)
    if attempts <= (0 if task["state"] == "submitted" else 1):
        return None
    return "claimed once" if attempts == 1 else f"claimed {attempts} times"


def _is_scheduled(message: Message) -> bool:
    return "deliver_at" in message and not message["retracted"] and _seconds_to(message["deliver_at"]) > 0


def _seconds_to(at: str) -> float:
    return (datetime.fromisoformat(at) - datetime.now(UTC)).total_seconds()


def from_now(at: str) -> str:
    if (seconds := math.ceil(_seconds_to(at))) <= 0:
        return f"{times.age(-seconds)} ago"
    # An age is rounded down, so a deadline in 1h 58m would read as in 1h.
    rest = seconds % (86400 if seconds >= 86400 else 3600)
    return f"in {times.age(seconds)}{f' {times.age(rest)}' if seconds >= 3600 and rest >= 60 else ''}"


def moment(at: str) -> str:
    return f"{at} ({from_now(at)})"


def span(seconds: float) -> str:
    """Exactly, and as an option takes it."""
    units = (("d", 86400), ("h", 3600), ("m", 60))
    unit, length = next((one for one in units if seconds % one[1] == 0), ("s", 1))
    return f"{seconds / length:.12g}{unit}"


def prerequisites(ids: Iterable[str]) -> str:
    return ", ".join("a task that you may not read" if one == "hidden" else one for one in ids)


def _standing(task: Task) -> str:
    parts = (task["state"], task["assignee"] or "no assignee", later_attempt(task))
    return ", ".join(filter(None, parts))


def _task_headers(task: Task) -> dict[str, object]:
    return {
        "Task": _standing(task),
        "Offered to": ", ".join(task.get("offered_to", ())),
        "Lease": "lease_seconds" in task and span(task["lease_seconds"]),
        "Results": "ready_notice" in task and f"Its prerequisites' are in seq {task['ready_notice']}",
    }


def _prerequisite_rows(message: Message) -> list[tuple[str, str]]:
    """A row each, as a hundred ids fit no line."""
    blocking = message["task"].get("blocked_by", []) if message["task"] else []
    others = [one for one in message.get("depends_on", ()) if one not in blocking]
    return [
        ("" if place else title, prerequisites([one]))
        for title, ids in (("Blocked by:", blocking), ("Depends on:", others))
        for place, one in enumerate(ids)
    ]


def _attachment_rows(message: Message) -> list[tuple[str, str]]:
    return [
        ("" if place else "Attached:", f"{one['id']}  {one['size']:,} bytes  {one['name']}")
        for place, one in enumerate(message.get("attachments", ()))
    ]


def _move_row(move: Move) -> list[str]:
    note = "[read this seq for its note]" if move.get("note_cut") else one_line(move.get("note") or "", 200)
    return [f"seq {move['seq']}", from_now(move["at"]), move["by"], move["move"], note]


def _print_story(task: Task, *, whole_result: bool) -> None:
    """It comes before the body and is indented, so that neither a body nor a note can pass for it."""
    if history := task.get("history"):
        click.echo("History:")
        print_table(map(_move_row, history), indent="  ")
    if result := (task.get("result") or "").rstrip():
        click.echo("Result:")
        for line in (plain(result) if whole_result else one_line(result, 200)).split("\n"):
            click.echo(f"  {line}".rstrip())


def print_message(message: Message, *, whole_result: bool = True) -> None:
    task = message["task"]
    headers = {
        "Id": message["id"],
        "Seq": message["seq"],
        "From": message["from"],
        "To": ", ".join(message["to"]),
        "Cc": ", ".join(message.get("cc", ())),
        "Sent": f"{message['sent_at']} ({times.age(message['age_seconds'])} ago)",
        "Subject": message["subject"],
        "Kind": f"{message['kind']}, {message['priority']} priority",
        "Copy": message.get("copy") and "You got this as a copy, and owe nothing.",
        "Superseded by": message.get("superseded_by"),
        "Supersedes": message.get("supersedes"),
        "Forwards": message.get("forward"),
        "State": message["state"] and f"{message['state']}, {message['freshness']}",
        **(_task_headers(task) if task else {}),
        "Closed by": message.get("closed_by"),
        "Delivery": (deliver_at := message.get("deliver_at")) and moment(deliver_at),
        "Expires": (expires_at := message.get("expires_at")) and moment(expires_at),
        "Reply to": message["in_reply_to"],
        "Thread": message["thread"] if message["thread"] != message["id"] else None,
        "Tags": ", ".join([*message.get("concepts", ()), *message.get("tickets", ())]),
        "Receipts": ", ".join(f"{r['agent']} {r['state']}" for r in message.get("receipts", ())),
    }
    rows = [(f"{name}:", value) for name, value in headers.items() if value]
    print_table([*rows, *_prerequisite_rows(message), *_attachment_rows(message)])
    if task:
        _print_story(task, whole_result=whole_result)
    if body := message.get("body"):
        click.echo(f"\n{plain(body).rstrip()}")
