"""The two arguments that the proxy adds to the server's tools: attaching by path, and saving by path."""

from __future__ import annotations

import json
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from postroom import connected
from postroom.core.errors import InvalidRequest
from postroom.integrations.identity import Identity
from postroom.integrations.proxy import protocol, threads
from postroom.integrations.proxy.protocol import Json

if TYPE_CHECKING:
    from postroom.clients.asynchronous import AsyncClient
    from postroom.integrations.proxy.fence import Fence

_ADDED: dict[str, Json] = {
    "add_message": {
        "files": {"type": "array", "items": {"type": "string"}, "description": "Paths to attach."}
    },
    "get_attachment": {"save_to": {"type": "string", "description": "Save it as a new file at this path."}},
}


class Paths:
    def __init__(self, identity: Identity) -> None:
        self._identity, self._repository = identity, connected.containing(Path.cwd())

    def offered(self, tools: list[Json]) -> list[Json]:
        """Only where the arguments can work: in a connected repository, with a server that has attachments."""
        if not self._repository or all(tool["name"] != "get_attachment" for tool in tools):
            return tools
        return [_with(tool, _ADDED[tool["name"]]) if tool["name"] in _ADDED else tool for tool in tools]

    async def attached(self, arguments: Json) -> Json:
        """The arguments of `add_message`, with uploads in place of `files`. Every file is checked first."""
        rest = {name: value for name, value in arguments.items() if name != "files"}
        if not (paths := _listed(arguments, "files")):
            return rest
        fence, ids = self._fence(), _listed(arguments, "attachments")
        with ExitStack() as stack:
            opened = [stack.enter_context(fence.open(path)) for path in paths]
            async with await self._client() as client:
                for path, file in zip(paths, opened, strict=True):
                    ids.append((await client.upload(file, Path(path).name))["id"])
        return rest | {"attachments": ids}

    async def saved(self, arguments: Json) -> Json:
        """The result of `get_attachment` with `save_to`: a new file, or a folder to make one in."""
        from postroom.clients import files, policy

        typed, message_id = _word(arguments, "save_to"), _word(arguments, "id")
        wanted = _word(arguments, "attachment") if arguments.get("attachment") else None
        fence = self._fence()
        path, into_folder = fence.target(typed)
        async with await self._client() as client:
            listed = policy.one_attachment(await client.get(message_id, body_limit=0), wanted)
            place, names = path.parent, iter([path.name])
            if into_folder:
                place, names = path, files.numbered(safe := files.safe_name(listed["name"]))
                fence.checked(str(place / safe), saving=True)
            with files.staging() as content:
                async for chunk in client.download(message_id, listed):
                    content.write(chunk)
                with fence.folder(place, make=True) as folder:
                    name = files.write_new(content, folder, names)
        answer = {"saved": str(place / name), "size": listed["size"], "sha256": listed["sha256"]}
        return {"content": [{"type": "text", "text": protocol.dumps(answer)}], "structuredContent": answer}

    def _fence(self) -> Fence:
        from postroom.integrations.proxy.fence import Fence

        return Fence(self._repository, self._identity.home)

    async def _client(self) -> AsyncClient:
        from postroom.clients.asynchronous import AsyncClient

        login = await threads.call(self._identity.login)
        return AsyncClient(url=login.url, token=login.token, home=self._identity.home, retry_seconds=0)


def _with(tool: Json, added: Json) -> Json:
    schema = tool["inputSchema"]
    return tool | {"inputSchema": schema | {"properties": schema.get("properties", {}) | added}}


def _listed(arguments: Json, name: str) -> list[str]:
    """Models give one item for a list and blanks for what they do not use. Some clients send a list as JSON."""
    value = arguments.get(name) or []
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    items = [value] if isinstance(value, str) else value
    if not (isinstance(items, list) and all(isinstance(item, str) for item in items)):
        raise InvalidRequest(f"`{name}`: give a list of strings.")
    return [item for item in items if item.strip()]


def _word(arguments: Json, name: str) -> str:
    if type(value := arguments.get(name)) not in (str, int) or not str(value).strip():
        raise InvalidRequest(f"`{name}`: give it, as a string.")
    return str(value)
