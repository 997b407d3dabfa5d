"""/mcp. The SDK is loaded at the first request, so that it does not delay the first ack."""

import asyncio
import importlib
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope, Send

from producer.api.admission import call_of
from producer.services import Services
from producer.tools.origins import check_origin
from producer.tools.oversize import body_or_refusal


class McpEndpoint:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._manager: asyncio.Future[Any] | None = None
        self._running: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        check_origin(request, self._services.journal.settings)
        await call_of(request, self._services).agent_name()
        try:
            body = await body_or_refusal(request, self._services.journal.settings)
        except ClientDisconnect:
            return None
        if not isinstance(body, bytes):
            return await body(scope, receive, send)
        if self._manager is None:
            self._manager = asyncio.get_running_loop().create_future()
            self._running = asyncio.create_task(self._run(self._manager))
        await (await asyncio.shield(self._manager)).handle_request(scope, _replaying(body, receive), send)
        return None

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


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Gives the body that was already read, and then the client's disconnection."""
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
