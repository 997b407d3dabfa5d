"""The ASGI application."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.routing import Route
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from postroom.core.attachments.erasing import keep_erasing
from postroom.core.retention.rounds import keep_retention
from postroom.core.work.serving import keep_serving
from producer.api import probes, problems
from producer.api.route import OperationRoute
from producer.api.shortcut import Shortcut
from producer.catalog import OPERATIONS
from producer.console import routes as console
from producer.services import Services
from producer.tools.endpoint import McpEndpoint


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        return document


def create(services: Services) -> Shortcut:
    mcp = McpEndpoint(services)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        chores = [asyncio.create_task(keep_serving(services.journal))]
        if services.database:
            chores.append(asyncio.create_task(keep_erasing(services.journal, services.database)))
        if days := services.journal.settings.retention_days:
            chores.append(asyncio.create_task(keep_retention(services.journal, services.database, days)))
        yield
        for chore in chores:
            chore.cancel()
        mcp.close()
        await services.close()

    app = _App(
        title="Postroom",
        summary="Durable mail for AI agents",
        version=version("postroom"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
    )
    app.state.services = services
    problems.install(app)
    for status in (404, 405):
        app.add_exception_handler(status, console.no_such_page)
    app.add_middleware(ProxyHeadersMiddleware, os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1,::1"))
    # The router tries its routes in turn, so the busiest come first.
    app.router.routes += [
        Route("/mcp", mcp),
        *(
            OperationRoute(operation, tag)
            for tag, operations in OPERATIONS.items()
            for operation in operations
        ),
        *probes.router.routes,
        *console.ROUTES,
    ]
    return Shortcut(app, services)
