"""The answers of this folder's operations."""

from typing_extensions import TypedDict


class Reservation(TypedDict):
    id: str
    holder: str
    # Whether the caller is its holder.
    mine: bool
    paths: list[str]
    shared: bool
    reason: str | None
    # None also for a caller who may not read the task.
    task: str | None
    created_at: str
    expires_at: str


class Reserved(Reservation):
    renewed: bool


class Reservations(TypedDict):
    reservations: list[Reservation]
    total: int
    next_cursor: str | None
