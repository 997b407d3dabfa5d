"""/mcp. The SDK is loaded at the first request, so that it does not delay the first ack."""

import asyncio
import importlib
from typing import Any

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from producer.api.admission import call_of
from producer.services import Services


class McpEndpoint:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._manager: asyncio.Future[Any] | None = None
        self._running: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await call_of(Request(scope), self._services).agent_name()
        if self._manager is None:
            self._manager = asyncio.get_running_loop().create_future()
            self._running = asyncio.create_task(self._run(self._manager))
        await (await asyncio.shield(self._manager)).handle_request(scope, receive, send)

    def close(self) -> None:
        if self._running:
            self._running.cancel()

    async def _run(self, ready: asyncio.Future[Any]) -> None:
        try:
            server = await asyncio.to_thread(importlib.import_module, "producer.tools.server")
            manager = server.manager(self._services)
        except Exception as error:
            ready.set_exception(error)
            return
        async with manager.run():
            ready.set_result(manager)
            await asyncio.Event().wait()
