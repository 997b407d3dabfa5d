"""The proxy's way to Postroom. Each call finds the server and the token afresh, so a restart loses nothing.

No request is ever sent twice. A failure is a PostroomError that says what to do, or the server's own RpcError.
"""

import asyncio
import base64
import re
from contextlib import suppress

import httpx2

from postroom.clients import policy
from postroom.core.errors import InvalidRequest, PostroomError, from_problem
from postroom.integrations.identity import Identity
from postroom.integrations.proxy import failures, protocol, threads
from postroom.integrations.proxy.protocol import Json, RpcError

_CONNECT_SECONDS = 10
_LOGIN_SECONDS = 30
# After each such time without an answer, the server is asked for a sign of life. The two together are less than
# the 60 s after which most clients give up, so that the model hears why.
QUIET_SECONDS = 40
SIGN_OF_LIFE_SECONDS = 15
# For a server that does give signs of life. Longer than any wait, and than a client's own patience.
_CALL_SECONDS = 300


async def client(identity: Identity) -> httpx2.AsyncClient:
    """A client of its own for each use, so that no request is lost on a connection that has gone stale."""

    def log_in() -> httpx2.AsyncClient:
        login = identity.login()
        timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
        try:
            return httpx2.AsyncClient(**policy.http_options(login.url, login.token), timeout=timeout)
        except (httpx2.InvalidURL, ValueError) as error:
            raise InvalidRequest(f"Cannot use {login.url}: {error}. Check the URL.") from error

    try:
        async with asyncio.timeout(_LOGIN_SECONDS):
            return await threads.call(log_in)
    except (TimeoutError, PostroomError) as error:
        # Logging in registers a new name, which is a request too.
        if failures.is_stall(error):
            raise failures.slow(identity.api_url(), changes=False) from error
        raise


async def describe(identity: Identity, seconds: float) -> tuple[Json, Json]:
    """The results of server/discover and tools/list."""
    try:
        async with asyncio.timeout(seconds), await client(identity) as http:
            return await _request(http, "server/discover", {}), await _request(http, "tools/list", {})
    except (TimeoutError, httpx2.RequestError) as error:
        raise failures.explained(error, identity.api_url(), changes=False) from error


async def call_tool(identity: Identity, name: str, arguments: Json) -> Json:
    """Cancelling drops the connection, which ends the call in the server."""
    async with await client(identity) as http:
        try:
            async with asyncio.timeout(_CALL_SECONDS) as deadline:
                watching = asyncio.create_task(_expire_once_silent(http, deadline))
                try:
                    result = await _request(http, "tools/call", {"name": name, "arguments": arguments})
                finally:
                    watching.cancel()
        except (TimeoutError, httpx2.RequestError) as error:
            raise failures.explained(error, _url(http), changes=True) from error
    return {key: value for key, value in result.items() if key not in ("resultType", "_meta")}


async def _expire_once_silent(http: httpx2.AsyncClient, deadline: asyncio.Timeout) -> None:
    """Tells a long call, which is left to run, from a server that has stalled."""
    with suppress(TimeoutError):
        while True:
            await asyncio.sleep(QUIET_SECONDS)
            # A refusal is a sign of life too, and a server that has died breaks the call's own connection.
            with suppress(PostroomError, RpcError, httpx2.RequestError):
                async with asyncio.timeout(SIGN_OF_LIFE_SECONDS):
                    try:
                        await _request(http, "server/discover", {})
                    except httpx2.ConnectTimeout as error:
                        raise TimeoutError from error
    if not deadline.expired():
        deadline.reschedule(0)


async def _request(http: httpx2.AsyncClient, method: str, params: Json) -> Json:
    """Always in the stateless version, whatever the client speaks: it needs no handshake, and it can be cancelled."""
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": protocol.STATELESS_VERSION,
        "Mcp-Method": method,
    }
    if "name" in params:
        headers["Mcp-Name"] = _header_value(params["name"])
    meta = {protocol.VERSION_KEY: protocol.STATELESS_VERSION, protocol.CAPABILITIES_KEY: {}}
    request = protocol.encode({"id": 1, "method": method, "params": params | {"_meta": meta}})
    response = await http.post("/mcp", content=request, headers=headers)
    try:
        answer = response.json()
    except ValueError:
        answer = None
    match answer:
        case {"jsonrpc": "2.0", "result": dict(result)}:
            return result
        case {"jsonrpc": "2.0", "error": {"code": int(code), "message": str(message)} as error}:
            raise RpcError(code, message, error.get("data"))
        case {"status": int(), "code": str(), "detail": str()}:
            raise from_problem(answer)
    raise failures.unexpected(response.status_code, _url(http), changes=method == "tools/call")


def _header_value(text: str) -> str:
    if re.fullmatch(r"[\w.-]+", text, re.ASCII):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def _url(http: httpx2.AsyncClient) -> str:
    return str(http.base_url).rstrip("/")
