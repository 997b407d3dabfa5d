"""The board of tasks, as `postroom tasks` prints it."""

from collections.abc import Mapping
from typing import Literal, get_args

import click

from postroom.cli import terminal
from postroom.core.mailbox.responses import Message, Task
from postroom.core.model import times
from postroom.core.work.responses import Board

# Failures come last, where a long board leaves them on the screen.
_List = Literal["ready", "stale", "scheduled", "blocked", "held", "completed", "failed"]
_LISTS: tuple[_List, ...] = get_args(_List)
_NAMED_PREREQUISITES = 5
_GOES_ON = ("submitted", "working", "input_required")


def show(board: Board, *, ended: str) -> None:
    """`ended` says, in words, how far back the completed and failed tasks go."""
    counts = board["counts"]
    known = {
        one["id"]: one for some in (*(board[name] for name in _LISTS), board["prerequisites"]) for one in some
    }
    for name in _LISTS:
        if listed := board[name]:
            shown = f"{len(listed)} of " if len(listed) < counts[name] else ""
            click.secho(f"{name.capitalize()} ({shown}{counts[name]})", bold=True)
            terminal.print_table((_row(message, name, known) for message in listed), indent="  ")
            click.echo()
    if stuck := [one for one in board["blocked"] if _waits_in_vain(one, known)]:
        click.echo(
            f"Seq {', '.join(str(one['seq']) for one in stuck)} will not start unaided, nor will what waits for that. "
            "`postroom task SEQ submitted` starts one anyway, and `postroom task SEQ canceled` ends it."
        )
    opened = ", ".join(f"{counts[name]} {name}" for name in _LISTS[:-2] if counts[name]) or "none"
    closed = ", ".join(f"{counts[name]} {name}" for name in _LISTS[-2:] if counts[name]) or "none"
    click.echo(terminal.plain(f"Open: {opened}. Ended {ended}: {closed}."))


def _row(message: Message, name: _List, known: Mapping[str, Message]) -> list[str]:
    task = message["task"]
    assert task
    remarks = (
        _blockers(task["blocked_by"], known) if task.get("blocked_by") else None,
        f"arrives {terminal.from_now(message['deliver_at'])}" if name == "scheduled" else None,
        _holder(task) if name in ("held", "completed") else None,
        message["priority"] if message["priority"] != "normal" and task["state"] in _GOES_ON else None,
        terminal.later_attempt(task),
        _failure(task) if name == "failed" else None,
    )
    return [
        f"seq {message['seq']}",
        times.age(message["age_seconds"]),
        f"{message['from']} -> {terminal.one_line(', '.join(task.get('offered_to', message['to'])), 30)}",
        terminal.one_line(message["subject"], 50),
        ", ".join(filter(None, remarks)),
    ]


def _holder(task: Task) -> str:
    held = task["state"] != "completed"
    parts = (
        f"by {task['assignee']}",
        "needs input" if task["state"] == "input_required" else None,
        f"lease {terminal.span(task['lease_seconds'])}" if held and "lease_seconds" in task else None,
    )
    return ", ".join(filter(None, parts))


def _failure(task: Task) -> str:
    how = task["state"] + (f" ({task['assignee']})" if task["assignee"] else "")
    why = terminal.one_line(task.get("result_preview", ""), 160)
    return f"{how}: {why}" if why else how


def _blockers(ids: list[str], known: Mapping[str, Message]) -> str:
    """Those that will never be completed come first, since they need someone to act."""
    ordered = sorted(ids, key=lambda one: _state(known.get(one)) in (None, *_GOES_ON))
    names = [
        f"seq {known[one]['seq']} ({_state(known[one])})" if one in known else terminal.prerequisites([one])
        for one in ordered[:_NAMED_PREREQUISITES]
    ]
    more = len(ids) - len(names)
    return f"waits for {', '.join(names)}" + (f" and {more} more" if more else "")


def _waits_in_vain(message: Message, known: Mapping[str, Message]) -> bool:
    awaited = message["task"].get("blocked_by", []) if message["task"] else []
    return any(_state(known.get(one)) not in (None, *_GOES_ON) for one in awaited)


def _state(message: Message | None) -> str | None:
    return message["task"]["state"] if message and message["task"] else None
