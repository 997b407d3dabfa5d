"""The clients for asyncio programs. `make generate` derives the blocking ones from this folder."""

from postroom.clients.asynchronous.agent import AsyncClient
from postroom.clients.asynchronous.operator import AsyncOperator

__all__ = ["AsyncClient", "AsyncOperator"]
