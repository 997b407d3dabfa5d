import asyncio
import json
import re
import signal
import subprocess
import sys
import uuid

import psutil
import pytest
from mcp import Client, MCPError, StdioServerParameters

from postroom.integrations.proxy import budget
from tests.support.project import Project, names
from tests.support.stack import POSTROOM, clean_env, eventually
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


async def within(chars, client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    [text] = [block.text for block in result.content]
    assert not result.is_error and len(text) <= chars, text[:500]
    assert json.loads(text) == result.structured_content
    return result.structured_content


async def passed_on(proxy):
    """Its offer, without the arguments that it adds in a connected repository."""
    tools = (await proxy.list_tools()).tools
    for tool in tools:
        for added in ("files", "save_to"):
            tool.input_schema["properties"].pop(added, None)
    return proxy.instructions, tools


def launched(project, *command, mode="auto", agent="ada"):
    env = clean_env(home=project.home, agent=agent)
    return Client(
        StdioServerParameters(command=command[0], args=list(command[1:]), env=env), mode=mode, cache=None
    )


def in_roster(api, name):
    return next(one for one in api.operator.ok("GET", "/agents")["agents"] if one["name"] == name)


def is_waiting(api, name):
    """A wait is the first thing that makes the agent seen. The proxy's own passive one does not."""
    return in_roster(api, name)["last_seen"]


def test_proxy_passes_on_the_servers_offer_and_outlives_a_restart_and_a_new_token(project, quick, rig):
    ada = project.connected("claude", "ada")

    async def play():
        async with connected(ada) as direct, project.proxy() as proxy:
            offer = direct.client.instructions, (await direct.client.list_tools()).tools
            assert all(offer) and await passed_on(proxy) == offer

            waiting = asyncio.create_task(error(proxy, "wait_for_messages", timeout=50))
            await asyncio.to_thread(eventually, lambda: is_waiting(quick, "ada"))
            quick.process.kill()
            assert "may or may not be stored" in await waiting
            assert "postroom up" in await error(proxy, "list_agents")

            async with project.proxy(mode="legacy") as late:
                assert await passed_on(late) == offer
                project.point_at(moved := await asyncio.to_thread(rig.serve, quick.journal))
                assert await call(late, "list_agents")

            async with launched(project, *POSTROOM, "mcp", mode="2026-07-28") as whole:
                assert (await whole.list_tools()).tools == offer[1]
                with pytest.raises(MCPError, match="no such tool") as unknown:
                    await whole.call_tool("liste d'agents é", {})
                assert unknown.value.code == -32602
                sent = await call(whole, "add_message", to=["ada"], subject="Large", body="\x01" * 200_000)
                assert (await call(whole, "get_message", id=sent["id"]))["body"] == "\x01" * 200_000
            assert await call(proxy, "list_agents")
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
            # As version 0.1.0 wrote it.
            tool = {
                "name": "list_agents",
                "inputSchema": {"type": "object"},
                "annotations": {"readOnlyHint": True},
            }
            (project.home / "mcp-tools.json").write_text(
                json.dumps({"instructions": "Hello", "tools": [tool]})
            )
            assert (await proxy.list_tools()).tools[0].annotations.read_only_hint

    asyncio.run(play())


def test_wait_blocks_no_other_call_and_is_dropped_when_cancelled_and_stdout_is_all_protocol(api, tmp_path):
    project, ada, bob = Project(tmp_path, api), *(f"{name}-{uuid.uuid4().hex[:8]}" for name in ("ada", "bob"))
    project.connected("codex", ada)
    before = names(api)
    server = project.servers("codex")["postroom"]
    command, env = [server["command"], *server["args"]], project.env | {"POSTROOM_AGENT": bob}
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
        assert answered() == "hello" and names(api) == sorted([*before, bob])
        send("notifications/initialized")
        for line, code in [
            ("{not json", -32700),
            ("[" * 100_000, -32700),
            ("[]", -32600),
            ('{"id": 1}', -32600),
        ]:
            print(line, file=proxy.stdin, flush=True)
            assert json.loads(proxy.stdout.readline())["error"]["code"] == code
        send("ping", "ping")
        assert answered() == "ping"

        eventually(lambda: in_roster(api, bob)["connected"])
        assert len(connections()) == 1 and not is_waiting(api, bob)

        send("tools/call", "wait", name="wait_for_messages", arguments={"timeout": 50})
        eventually(lambda: is_waiting(api, bob))
        send("tools/call", "other", name="list_agents")
        assert answered() == "other" and len(connections()) == 2

        send("notifications/cancelled", requestId="wait")
        eventually(lambda: len(connections()) == 1)
        send("tools/call", "send", name="add_message", arguments={"to": [bob], "subject": "Late"})
        assert answered() == "send"

        send("tools/call", "left", name="wait_for_messages", arguments={"timeout": 50, "from": ada})
        eventually(lambda: len(connections()) == 2)
        rest, _ = proxy.communicate(timeout=30)
        assert proxy.returncode == 0
        assert {json.loads(line)["id"] for line in rest.splitlines()} <= {"left"}


def test_proxy_keeps_its_agent_connected_in_silence_through_an_outage_and_a_new_token(project, quick, rig):
    project.connected("claude", "ada")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*POSTROOM, "mcp"], env=clean_env(home=project.home), **pipes) as proxy:
        eventually(lambda: in_roster(quick, "ada")["connected"])
        quick.process.kill()
        # In a new journal, nothing is left of the first connection.
        other = rig.serve(max_wait_seconds=1)
        (project.home / "agents" / "ada.token").write_text(other.register("ada").token)
        project.point_at(other)
        eventually(lambda: in_roster(other, "ada")["connected"])

        waits, connections = set(), psutil.Process(proxy.pid).net_connections
        eventually(lambda: waits.update(one.laddr for one in connections()) or len(waits) > 1)
        assert proxy.communicate(timeout=10) == (b"", b"") and proxy.returncode == 0


IMPATIENT = """
import sys
from postroom.integrations import proxy
from postroom.integrations.identity import Identity

proxy.offer.PREFER_FRESH_SECONDS, proxy.upstream.QUIET_SECONDS = 0.2, 0.2
proxy.offer.PATIENCE_SECONDS = proxy.upstream.SIGN_OF_LIFE_SECONDS = float(sys.argv[1])

def refusal(naming, params):
    assert not {"mcp", "mcp_types", "pydantic"} & sys.modules.keys(), "These would slow the start."
    return "Not from here." if params["arguments"].get("subject") == "Refused" else None

proxy.Naming.refusal = refusal
proxy.run(Identity())
"""


def test_slow_postroom_is_waited_for_and_never_called_down_and_a_refused_call_is_not_sent(project, quick):
    ada = project.connected("claude", "ada")

    async def play():
        quick.process.signal(signal.SIGSTOP)
        async with launched(project, sys.executable, "-c", IMPATIENT, "0.5") as proxy:
            told = await error(proxy, "list_agents")
            assert "may or may not be stored" in told
            assert all(
                "up but slow" in text and "postroom up" not in text for text in (proxy.instructions, told)
            )

        async with launched(project, sys.executable, "-c", IMPATIENT, "30", mode="2026-07-28") as proxy:
            listing = asyncio.create_task(proxy.list_tools())
            sending = asyncio.create_task(call(proxy, "add_message", to=["ada"], subject="Once"))
            assert await error(proxy, "add_message", to=["ada"], subject="Refused") == "Not from here."
            assert not (await asyncio.wait([listing, sending], timeout=0.5))[0]
            quick.process.signal(signal.SIGCONT)
            tools, sent = (await listing).tools, await sending
            # A long call outlasts the quiet time, since the server shows signs of life.
            assert not (await call(proxy, "wait_for_messages", timeout=1, after=sent["seq"]))["messages"]
        assert [message["subject"] for message in ada.page()["messages"]] == ["Once"]

        quick.process.signal(signal.SIGSTOP)
        async with asyncio.timeout(25), launched(project, sys.executable, "-c", IMPATIENT, "60") as proxy:
            assert (await proxy.list_tools()).tools == tools

    asyncio.run(play())


def test_results_fit_the_budget_and_following_their_notes_misses_nothing(api, tmp_path):
    project, bob = Project(tmp_path, api), api.agent()
    ada = project.connected("claude", f"{bob.name}-ada")
    large = "".join(f'{line}: "é\\🙂\x01" and so on\n' for line in range(9500))
    assert len(large.encode()) > 250_000
    bodies = [large, "Short, and so whole. " * 40, "x" * 30_000]
    sent = [bob.send(ada, body=body) for body in bodies]
    refused = project.cli.run("mcp", "--result-chars", 500)
    assert refused.returncode == 2 and str(budget.MIN_CHARS) in refused.stderr

    async def play():
        async with launched(project, *POSTROOM, "mcp", "--result-chars", "20000", agent=ada.name) as proxy:
            message, short, other = (await within(20_000, proxy, "wait_for_messages"))["messages"]
            assert short["body"] == bodies[1] and "body_cut" not in short
            shares = [len(json.dumps(one["body"], ensure_ascii=False)) for one in (message, other)]
            assert min(shares) > 8000 and max(shares) - min(shares) < 6

            read = message["body"]
            while note := message.get("body_cut"):
                id, offset = re.search(r"get_message\(id=(\S+), body_offset=(\d+)\)", note).groups()
                message = await within(20_000, proxy, "get_message", id=id, body_offset=int(offset))
                read += message["body"]
            assert read == large

            sent.extend(bob.send(ada, subject="s" * 250, body="b" * 250) for _ in range(90))
            for one in sent[::3]:
                ada.mark(one)
            listed, page = [], {"next_cursor": ""}
            while (cursor := page["next_cursor"]) is not None:
                page = await within(20_000, proxy, "list_messages", limit=200, cursor=cursor)
                assert ("cut" in page) == bool(page["next_cursor"])
                listed += [one["seq"] for group in ("new", "history") for one in page.get(group, ())]
            assert cursor is None and sorted(listed) == [one["seq"] for one in sent]

            waited, after = [], 0
            while (
                page := await within(20_000, proxy, "wait_for_messages", limit=200, timeout=0, after=after)
            )["messages"]:
                waited, after = waited + [one["seq"] for one in page["messages"]], page["next_after"]
            assert waited == [one["seq"] for place, one in enumerate(sent) if place % 3]

    asyncio.run(play())


def test_result_without_long_bodies_fits_the_smallest_budget_and_keeps_what_matters():
    def fitted(data, **arguments):
        whole = {"content": [{"type": "text", "text": json.dumps(data)}], "structuredContent": data}
        text = budget.fit(whole, arguments, budget.MIN_CHARS)["content"][0]["text"]
        assert len(text) <= budget.MIN_CHARS
        return json.loads(text)

    agents = [f"agent-{number}" for number in range(3000)]
    roster = fitted({"agents": [{"name": name} for name in agents]})
    assert f"the last {3000 - len(roster['agents'])} of agents" in roster["cut"]

    briefing = fitted({"new": agents, "important": agents[:20], "notice": "Urgent first.\n" * 2000})
    assert (
        briefing["important"] == agents[:20] and briefing["new"] and briefing["notice"].startswith("Urgent")
    )

    receipts = [{"agent": name, "state": "unread"} for name in agents]
    message = fitted({"id": "M", "to": agents, "receipts": receipts, "body": "b" * 9000}, body_offset="70")
    assert message["receipts"] and message["receipts_cut"] and len(message["body"]) >= 500
    assert f"body_offset={70 + len(message['body'])})" in message["body_cut"]
    assert fitted({"id": "M", "presence": dict.fromkeys(agents, "away")})["presence_cut"]

    # The last is a released task, which arrives after mail with a higher seq.
    mail = [{"id": "M", "seq": seq, "subject": "s" * 300} for seq in (*range(10, 30), 3)]
    mail[-2] |= {"priority": "urgent", "important": True}
    for count in (1, 30):
        important = [{"id": "I", "seq": 100 + seq, "subject": "s" * 300} for seq in range(count)]
        waited = fitted({"important": important, "messages": mail, "next_after": 30}, after=9)
        assert waited["next_after"] == waited["messages"][-1]["seq"] < 29
        assert next(iter(waited)) == "important" and [one["seq"] for one in waited["important"][:2]] == [
            29,
            100,
        ]
