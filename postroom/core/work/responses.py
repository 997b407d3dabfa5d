"""The answers about tasks."""

from typing import NotRequired

from typing_extensions import TypedDict

from postroom.core.mailbox.responses import Message


class Claimed(TypedDict):
    task: Message | None
    # Which of the task's claims this one is, from 1.
    attempt: NotRequired[int]


class BoardCounts(TypedDict):
    ready: int
    stale: int
    blocked: int
    scheduled: int
    held: int
    failed: int
    completed: int


class Board(TypedDict):
    ready: list[Message]
    stale: list[Message]
    blocked: list[Message]
    scheduled: list[Message]
    held: list[Message]
    failed: list[Message]
    completed: list[Message]
    # The tasks that the blocked ones wait for, and that no list above shows.
    prerequisites: list[Message]
    counts: BoardCounts
