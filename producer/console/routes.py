"""Every route of the console."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from postroom.core.errors import NotFound
from producer.api import problems
from producer.console import (
    agents,
    attention,
    controls,
    entrance,
    finding,
    mailboxes,
    pipeline,
    reference,
    threads,
    visits,
    work,
    writing,
)

# Importing each declares its pages, its actions, and what its templates call.
_DECLARING = (
    agents,
    attention,
    controls,
    entrance,
    finding,
    mailboxes,
    pipeline,
    reference,
    threads,
    work,
    writing,
)

ROUTES: list[BaseRoute] = [
    *visits.ROUTES,
    Mount("/static", StaticFiles(packages=[("producer.console", "static")])),
]


async def no_such_page(request: Request, error: Exception) -> Response:
    """A page for a person who has mistyped an address, and a problem for any program."""
    browsing = request.method == "GET" and "text/html" in request.headers.get("accept", "")
    if not browsing or request.url.path.startswith("/v1/"):
        return await problems.handle(request, error)
    return await visits.serve(request, _not_found, public=True)


async def _not_found(_: visits.Visit) -> Response:
    raise NotFound("There is no page at this address.")
