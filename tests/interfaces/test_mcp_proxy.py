import asyncio
import json
import subprocess

import psutil
import pytest
from mcp import MCPError

from tests.support.project import Project, names
from tests.support.stack import eventually
from tests.support.tools import connected


@pytest.fixture
def project(quick, tmp_path):
    return Project(tmp_path, quick)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content


async def error(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def is_waiting(api, name):
    """A wait is the first thing that makes the agent seen."""
    return any(one["last_seen"] for one in api.operator.ok("GET", "/agents")["agents"] if one["name"] == name)


def test_proxy_passes_on_the_servers_offer_and_outlives_a_restart_and_a_new_token(project, quick, rig):
    ada = project.connected("claude", "ada")

    async def play():
        async with connected(ada) as direct, project.proxy() as proxy:
            offer = direct.client.instructions, (await direct.client.list_tools()).tools
            assert all(offer) and (proxy.instructions, (await proxy.list_tools()).tools) == offer

            waiting = asyncio.create_task(error(proxy, "wait_for_messages", timeout=50))
            await asyncio.to_thread(eventually, lambda: is_waiting(quick, "ada"))
            quick.process.kill()
            assert "may or may not be stored" in await waiting
            assert "postroom up" in await error(proxy, "list_agents")

            async with project.proxy(mode="legacy") as late:
                assert (late.instructions, (await late.list_tools()).tools) == offer
                project.point_at(moved := await asyncio.to_thread(rig.serve, quick.journal))
                assert await call(late, "list_agents")

            sent = await call(proxy, "add_message", to=["ada"], subject="Large", body="\x01" * 200_000)
            assert (await call(proxy, "get_message", id=sent["id"]))["body"] == "\x01" * 200_000
            moved.operator.ok("POST", "/agents/ada/token")
            assert "was replaced" in await error(proxy, "list_agents")
            project.cli.ok("agent", "token", "ada", cwd=project.folder)
            assert await call(proxy, "list_agents")

    asyncio.run(play())


def test_proxy_that_never_reached_postroom_starts_and_names_the_mend(tmp_path):
    project = Project(tmp_path)
    project.keep_token("ada")
    project.connect("claude", "ada")

    async def play():
        async with project.proxy() as proxy:
            assert "postroom up" in proxy.instructions
            assert "postroom up" in await error(proxy, "list_agents")
            with pytest.raises(MCPError, match="postroom up"):
                await proxy.list_tools()

    asyncio.run(play())


def test_wait_blocks_no_other_call_and_is_dropped_when_cancelled_and_stdout_is_all_protocol(project, quick):
    project.connected("codex", "ada")
    server = project.servers("codex")["postroom"]
    command, env = [server["command"], *server["args"]], project.env | {"POSTROOM_AGENT": "bob"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=project.folder, env=env, text=True, **pipes) as proxy:

        def send(method, request_id=None, **params):
            message = {"jsonrpc": "2.0", "method": method, "params": params}
            print(
                json.dumps(message | ({"id": request_id} if request_id else {})), file=proxy.stdin, flush=True
            )

        def answered():
            answer = json.loads(proxy.stdout.readline())
            assert not answer["result"].get("isError"), answer
            return answer["id"]

        connections = psutil.Process(proxy.pid).net_connections
        client = {"name": "test", "version": "1"}
        send("initialize", "hello", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        assert answered() == "hello" and names(quick) == ["ada", "bob"]
        send("notifications/initialized")

        send("tools/call", "wait", name="wait_for_messages", arguments={"timeout": 50})
        eventually(lambda: is_waiting(quick, "bob"))
        send("tools/call", "other", name="list_agents")
        assert answered() == "other" and connections()

        send("notifications/cancelled", requestId="wait")
        eventually(lambda: not connections())
        send("tools/call", "send", name="add_message", arguments={"to": ["bob"], "subject": "Late"})
        assert answered() == "send"

        send("tools/call", "left", name="wait_for_messages", arguments={"timeout": 50, "from": "ada"})
        eventually(connections)
        rest, _ = proxy.communicate(timeout=30)
        assert proxy.returncode == 0
        assert {json.loads(line)["id"] for line in rest.splitlines()} <= {"left"}
