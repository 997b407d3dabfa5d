"""The answer to each MCP request. Only a tool's call needs Postroom, so a client can start while it is down."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from postroom.clients import reachability
from postroom.core.config.home import Home
from postroom.core.errors import PostroomError
from postroom.integrations.identity import Identity
from postroom.integrations.proxy import budget, protocol, threads, upstream
from postroom.integrations.proxy.naming import Naming
from postroom.integrations.proxy.offer import Offers
from postroom.integrations.proxy.paths import Paths
from postroom.integrations.proxy.protocol import Json, RpcError

_CAPABILITIES = {"tools": {"listChanged": False}}
_UNCACHED = {"cacheScope": "private", "ttlMs": 0}


@dataclass(frozen=True)
class Methods:
    identity: Identity
    offers: Offers
    naming: Naming
    paths: Paths
    client: str | None
    result_chars: int | None

    async def answer(self, method: str, params: Json) -> Json:
        """The result, in the shape of the request's own protocol version. Raises RpcError."""
        if method == "initialize":
            return await self._initialize(params)
        stateless = _is_stateless(params)
        if method == "tools/call":
            result = await self._call(params)
        elif method == "tools/list":
            result = await self._list() | (_UNCACHED if stateless else {})
        elif method == "server/discover" and stateless:
            result = {
                "supportedVersions": [protocol.STATELESS_VERSION],
                **await self._greeting(),
                **_UNCACHED,
            }
        elif method == "ping":
            result = {}
        else:
            raise RpcError(protocol.METHOD_NOT_FOUND, "Method not found", method)
        if stateless:
            return result | {"resultType": "complete", "_meta": {protocol.SERVER_KEY: _server_info()}}
        return result

    async def _initialize(self, params: Json) -> Json:
        wanted = params.get("protocolVersion")
        agreed = wanted if wanted in protocol.HANDSHAKE_VERSIONS else protocol.HANDSHAKE_VERSIONS[-1]
        return {"protocolVersion": agreed, "serverInfo": _server_info(), **await self._greeting()}

    async def _greeting(self) -> Json:
        try:
            instructions = (await self.offers.get()).instructions
        except PostroomError as error:
            instructions = f"Postroom's tools could not be listed. {error.detail} Then reconnect this server."
        return {"capabilities": _CAPABILITIES} | ({"instructions": instructions} if instructions else {})

    async def _list(self) -> Json:
        try:
            return {"tools": self.paths.offered((await self.offers.get()).tools)}
        except PostroomError as error:
            # Codex would refuse to start at all. The instructions say what is wrong.
            if self.client == "codex":
                return {"tools": []}
            raise RpcError(protocol.INTERNAL_ERROR, error.detail) from error

    async def _call(self, params: Json) -> Json:
        name, arguments = params.get("name"), params.get("arguments")
        if not (isinstance(name, str) and isinstance(arguments, dict | None)):
            raise RpcError(protocol.INVALID_PARAMS, "A call needs a name, and its arguments as an object.")
        result = await self._outcome(params, name, arguments or {})
        return budget.fit(result, arguments or {}, self.result_chars) if self.result_chars else result

    async def _outcome(self, params: Json, name: str, arguments: Json) -> Json:
        try:
            if reason := await threads.call(lambda: self.naming.refusal(params)):
                return _tool_error(reason)
            if name == "attach" and await threads.call(self.naming.is_in_job):
                # With no arguments it continues the session, which is the runner's.
                arguments = {}
            if name == "get_attachment":
                return await self._attachment(arguments)
            if name == "add_message":
                arguments = await self.paths.attached(arguments)
            result = await upstream.call_tool(self.identity, name, arguments)
        except PostroomError as error:
            return _tool_error(reachability.explain(Home.find(self.identity.home), error).detail)
        if isinstance(answer := result.get("structuredContent"), dict) and (warning := self.naming.warning()):
            answer = {"warning": warning, **answer}
            return result | {
                "content": [{"type": "text", "text": protocol.dumps(answer)}],
                "structuredContent": answer,
            }
        return result

    async def _attachment(self, arguments: Json) -> Json:
        if arguments.get("save_to"):
            return await self.paths.saved(arguments)
        arguments = {name: value for name, value in arguments.items() if name != "save_to"}
        while True:
            result = await upstream.call_tool(self.identity, "get_attachment", arguments)
            limit = self.result_chars and budget.lower_limit(result, self.result_chars)
            if not limit or limit == arguments.get("limit"):
                return result
            arguments["limit"] = limit


def _is_stateless(params: Json) -> bool:
    meta = params.get("_meta")
    if not (isinstance(meta, dict) and protocol.VERSION_KEY in meta):
        return False
    if (wanted := meta[protocol.VERSION_KEY]) != protocol.STATELESS_VERSION:
        versions = {"supported": [protocol.STATELESS_VERSION], "requested": str(wanted)}
        raise RpcError(protocol.UNSUPPORTED_VERSION, "Unsupported protocol version", versions)
    return True


@cache
def _server_info() -> Json:
    return {"name": "postroom", "version": version("postroom")}


def _tool_error(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": True}
