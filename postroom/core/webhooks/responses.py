"""The answers about webhooks."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from postroom.core.model.vocabulary import Kind, Priority

_Senders = TypedDict("_Senders", {"from": list[str]})


class Webhook(_Senders):
    id: str
    agent: str
    url: str
    window_seconds: float
    kinds: list[Kind]
    min_priority: Priority
    thread: str | None
    state: Literal["ok", "retrying", "failing"]
    failures: int
    last_error: str | None
    delivered_at: str | None
    retry_at: str | None
    secret: NotRequired[str]


class Webhooks(TypedDict):
    webhooks: list[Webhook]
    total: int
    next_cursor: str | None
