"""The answers about agents and their permissions."""

from typing import Literal

from typing_extensions import TypedDict

from postroom.core.model.vocabulary import Presence


class Agent(TypedDict):
    name: str
    project: str
    kind: Literal["agent", "human"]
    overseer: bool
    disabled: bool
    created_at: str
    presence: Presence
    connected: bool
    last_seen: str | None


class Roster(TypedDict):
    agents: list[Agent]
    total: int
    next_cursor: str | None


class Grants(TypedDict):
    read_inbox: list[str]
    reply: list[str]
    block: list[str]


class Permissions(Grants):
    readable: list[str]


class Credentials(Agent):
    token: str
    grants: Grants
    webhooks: list[dict[str, str]]
