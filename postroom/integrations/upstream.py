"""The proxy's way to /mcp. Each call finds the server and the token afresh, so a restart loses nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from postroom.clients import policy
from postroom.core.errors import PostroomError, TryLater, Unconfirmed, from_problem
from postroom.integrations.identity import Identity

T = TypeVar("T")

_GREETING_SECONDS = 5
# Longer than any wait, and than a client's own patience.
_CALL_SECONDS = 300


async def ask(identity: Identity, request: Callable[[Client], Awaitable[T]]) -> T:
    """Raises a PostroomError that says what to do, or the server's own MCPError. Cancelling drops the connection."""
    login = await asyncio.to_thread(identity.login)
    options = policy.http_options(login.url, login.token)
    sent = False
    try:
        async with (
            asyncio.timeout(_GREETING_SECONDS) as deadline,
            httpx2.AsyncClient(**options, timeout=None, event_hooks={"response": [_raise_problem]}) as http,
            Client(
                streamable_http_client(f"{login.url}/mcp", http_client=http, max_sse_event_size=None),
                validate_tool_results=False,
                cache=None,
            ) as client,
        ):
            deadline.reschedule(asyncio.get_running_loop().time() + _CALL_SECONDS)
            sent = True
            return await request(client)
    except Exception as error:
        raise _explained(error, login.url, sent=sent) from error


async def _raise_problem(response: httpx2.Response) -> None:
    """The SDK would reduce a refusal, such as a replaced token's, to "Server returned an error response"."""
    if response.headers.get("content-type", "").startswith("application/problem+json"):
        await response.aread()
        raise from_problem(response.json())


def _explained(error: Exception, url: str, *, sent: bool) -> Exception:
    while isinstance(error, ExceptionGroup):
        error = (error.subgroup(PostroomError) or error).exceptions[0]
    if isinstance(error, PostroomError):
        return error
    answered = isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED
    if sent and answered:
        return error
    if sent:
        return Unconfirmed(
            f"Postroom at {url} stopped answering, so a change may or may not be stored: look before you "
            "repeat it, or repeat it with the same idempotency_key. If it is down, start it with `postroom up`."
        )
    if answered:
        return PostroomError(f"{url}/mcp answered, but not as Postroom does: {error}. Check the URL.")
    return TryLater(f"Postroom does not answer at {url}. Start it with `postroom up`.", code="unreachable")
