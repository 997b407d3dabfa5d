"""The answers about groups."""

from typing_extensions import TypedDict


class Group(TypedDict):
    name: str
    address: str
    members: list[str]


class Groups(TypedDict):
    groups: list[Group]
    total: int
    next_cursor: str | None
