"""Durable mail for AI agents."""

import importlib
from typing import TYPE_CHECKING, Any

from postroom.core.errors import (
    Conflict,
    InvalidRequest,
    NotAllowed,
    NotFound,
    PostroomError,
    SetupError,
    TryLater,
    Unanswered,
    Unconfirmed,
)

if TYPE_CHECKING:
    from postroom.clients.asynchronous import AsyncClient, AsyncOperator
    from postroom.clients.blocking import Client, Operator
    from postroom.core.mailbox.responses import Message

__all__ = [
    "AsyncClient",
    "AsyncOperator",
    "Client",
    "Conflict",
    "InvalidRequest",
    "Message",
    "NotAllowed",
    "NotFound",
    "Operator",
    "PostroomError",
    "SetupError",
    "TryLater",
    "Unanswered",
    "Unconfirmed",
]

# Every process imports this package, and few of them need an HTTP client.
_LATE = {
    "AsyncClient": "clients.asynchronous",
    "AsyncOperator": "clients.asynchronous",
    "Client": "clients.blocking",
    "Operator": "clients.blocking",
    "Message": "core.mailbox.responses",
}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module 'postroom' has no attribute {name!r}")
    return getattr(importlib.import_module(f"postroom.{_LATE[name]}"), name)
