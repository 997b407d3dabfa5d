"""The official MCP client, over either transport, with a record of all that the model would see."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.stack import POSTROOM, clean_env


class Tools:
    def __init__(self, client, transcript):
        self.client, self.transcript = client, transcript

    async def raw(self, tool, **arguments):
        arguments = {name.rstrip("_"): value for name, value in arguments.items()}
        result = await self.client.call_tool(tool, arguments)
        self.transcript += [json.dumps(arguments), result.model_dump_json()]
        return result

    async def __call__(self, tool, **arguments):
        result = await self.raw(tool, **arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def error(self, tool, **arguments):
        result = await self.raw(tool, **arguments)
        assert result.is_error
        return result.content[0].text


@asynccontextmanager
async def connected(agent, transport="http", transcript=None, **options):
    headers = {"Authorization": f"Bearer {agent.token}"}
    async with httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
        if transport == "http":
            server = streamable_http_client(f"{agent.api.url}/mcp", http_client=http)
        else:
            env = clean_env(url=agent.api.url, token=agent.token)
            server = StdioServerParameters(command=POSTROOM[0], args=[*POSTROOM[1:], "mcp"], env=env)
        async with Client(server, **options) as client:
            yield Tools(client, [] if transcript is None else transcript)


def call_once(agent, tool, **arguments):
    async def call():
        async with connected(agent) as tools:
            return await tools(tool, **arguments)

    return asyncio.run(call())
