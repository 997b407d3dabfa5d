import asyncio
import json

import httpx2
import pytest
from mcp import MCPError
from starlette.requests import Request

from postroom.core.config.settings import Settings
from producer.tools.origins import check_origin
from tests.support.api import ids, refusal
from tests.support.tools import connected

transports = pytest.mark.parametrize("transport", ["http", "stdio"])


@transports
def test_stale_game_cannot_be_answered_and_attach_keeps_the_hooks_session(api, transport):
    host, player, lead = api.agents("host", "player", "lead")
    old = host.send(player, "Play?", kind="question")
    player.mark(old)
    session = player.attach(session_key="from-the-hook")["session"]
    task = lead.send(player, "Play?", kind="task", priority="urgent")

    async def play():
        async with connected(player, transport) as tools:
            attached = await tools("attach")
            assert (attached["session"], attached["stale"], attached["new"]) == (
                session,
                [old["id"]],
                [task["id"]],
            )
            assert "stale_undecided" in await tools.error("add_message", in_reply_to=old["id"], body="e4")
            listed = await tools("list_messages")
            assert (ids(listed["stale"]), ids(listed["new"]), listed["total"]) == (
                [old["id"]],
                [task["id"]],
                2,
            )
            game = await tools(
                "add_message", to=[host.name], subject="Play?", kind="question", thread="", tickets=[]
            )
            move = host.reply(game)
            again = await tools("add_message", in_reply_to=game["id"], subject="", body="Well?")
            assert host.get(again)["subject"] == "Re: Play?"
            (got,) = (await tools("wait_for_messages", in_reply_to=game["id"]))["messages"]
            assert (got["from"], got["to"], got["seq"]) == (host.name, [player.name], move["seq"])
            assert (await tools("transition_task", id=task["id"], state="working"))["assignee"] == player.name
            assert (await tools("attach", new_session=True))["stale"] == [task["id"], old["id"]]

    asyncio.run(play())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_definitions_are_flat_and_within_budget_and_unknown_arguments_are_errors(api, mode):
    agent = api.agent()

    async def look():
        async with connected(agent, mode=mode) as tools:
            before = api.seq()
            assert "Unknown argument 'sender'" in await tools.error(
                "add_message", to="@me", subject="s", sender="b"
            )
            assert api.seq() == before
            with pytest.raises(MCPError, match=r"no such tool.*add_message") as unknown:
                await tools.raw("send_message")
            assert unknown.value.code == -32602
            assert "attach first" in tools.client.instructions
            assert len(tools.client.instructions) <= 320
            return await tools.client.list_tools()

    listed = asyncio.run(look())
    definitions = json.dumps(listed.model_dump(by_alias=True, exclude_none=True))
    assert len(listed.tools) == 17
    assert len(definitions.encode()) <= 10_000
    assert "anyOf" not in definitions
    assert "$ref" not in definitions
    assert "passive" not in definitions


def test_important_mail_leads_every_capped_result_and_costs_nothing_when_there_is_none(api):
    lead, worker = api.agents("lead", "worker")
    notes = [worker.send(lead) for _ in range(3)]

    async def look():
        async with connected(lead) as tools:
            for tool, arguments in (("attach", {}), ("list_messages", {"limit": 1})):
                assert "important" not in await tools(tool, **arguments)
            assert "important" not in await tools("wait_for_messages", limit=1)
            answer = worker.reply(lead.send(worker, kind="question"))
            urgent = worker.send(lead, priority="urgent")
            notes.append(worker.send(lead))

            assert next(iter((await tools("attach")).items())) == ("important", ids([urgent, answer]))
            listed, waited = await tools("list_messages", limit=1), await tools("wait_for_messages", limit=1)
            for result in (listed, waited):
                assert (next(iter(result)), ids(result["important"])) == ("important", ids([urgent, answer]))
            assert (ids(listed["new"]), waited["next_after"]) == ([notes[-1]["id"]], notes[0]["seq"])
            assert ids((await tools("list_messages", limit=2))["important"]) == [answer["id"]]
            assert "important" not in await tools("list_messages", limit=1, priority="low")
            assert "important" not in await tools("list_messages", limit=1, cursor=listed["next_cursor"])
            narrowed = await tools("wait_for_messages", limit=1, from_=worker.name, min_priority="high")
            assert (ids(narrowed["messages"]), "important" in narrowed) == ([urgent["id"]], False)

    asyncio.run(look())


def test_model_sees_who_is_connected_and_what_crossed_and_may_use_seqs_and_ranges(api):
    alice, idle, dead = api.agents("alice", "idle", "dead")
    first = api.agent().send(alice, body="abcdef")
    idle.wait(passive=True)

    async def look():
        async with connected(alice) as tools:
            roster = {one["name"]: one for one in (await tools("list_agents"))["agents"]}
            assert (roster[idle.name]["connected"], "connected" in roster[dead.name]) == (True, False)
            sent = await tools("add_message", to=[idle.name, dead.name], subject="s", thread=first["id"])
            assert (sent["away"], sent["connected"]) == ([dead.name, idle.name], [idle.name])
            assert sent["unread_in_thread"] == 1
            got = await tools("get_message", id=first["seq"], body_offset=2, body_limit=3)
            assert (got["id"], got["body"], got["body_chars"]) == (first["id"], "cde", 6)
            assert (await tools("mark_messages", ids=[first["seq"]], as_="read"))["count"] == 1
            plain = await tools("add_message", to=dead.name, subject="s", thread=first["id"])
            assert not {"connected", "unread_in_thread"} & set(plain)

    asyncio.run(look())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_body_over_the_limit_on_a_request_is_a_tool_error_that_names_the_limit(api, mode):
    agent = api.agent()

    async def send():
        async with connected(agent, mode=mode) as tools:
            for size in (900_000, 2**21, 20_000_000):
                error = await tools.error("add_message", to="@me", subject="s", body="x" * size)
                assert error.startswith("limit_exceeded") and "POSTROOM_MAX_BODY_BYTES" in error
            assert (await tools("list_messages"))["total"] == 0

    asyncio.run(send())


def test_oversize_call_is_answered_under_its_own_id_wherever_that_stands(api):
    headers = {"Authorization": f"Bearer {api.agent().token}"}
    params = {"name": "transition_task", "arguments": {"id": "7", "note": "x" * 2**21}}
    call = {"method": "tools/call", "params": params, "jsonrpc": "2.0"}
    answer = api.http.post("/mcp", json=call | {"id": "last"}, headers=headers).json()
    assert (answer["id"], answer["result"]["isError"]) == ("last", True)
    nameless = api.http.post("/mcp", json=call, headers=headers)
    assert nameless.status_code == 413
    assert "POSTROOM_MAX_REQUEST_BYTES" in nameless.json()["error"]["message"]


def test_mcp_needs_an_agents_token(api):
    assert refusal(api.http.post("/mcp", json={})) == (401, "missing_token")
    assert refusal(api.http.post("/mcp", json={}, headers={"Authorization": "Bearer no"})) == (
        401,
        "invalid_token",
    )


def test_only_this_servers_own_pages_may_call_it_whatever_its_name(api):
    agent = api.agent()

    def status(origin=None, **more):
        headers = {"Authorization": f"Bearer {agent.token}", "Accept": "application/json, text/event-stream"}
        headers |= {name.replace("_", "-"): value for name, value in more.items()}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        headers |= {"Origin": origin} if origin else {}
        return httpx2.post(f"{api.url}/mcp", json=request, headers=headers, trust_env=False).status_code

    own = "mail.example.com"
    assert status() == status(host=own) == status(api.url) == status("http://localhost:6274") == 200
    assert (
        status(f"https://{own}", host=f"{own}:443") == status(f"https://{own}", x_forwarded_host=own) == 200
    )
    for origin in (
        "https://other.example",
        "http://localhost.example",
        "null",
        "http://[",
        f"https://{own}:8443",
    ):
        assert status(origin) == status(origin, host=own) == 403
    # Without TLS, a name that leads to a server on loopback may be anyone's.
    assert status(f"http://{own}", host=own) == 403
    request = Request(
        {"type": "http", "headers": [(b"host", b"mail:8700"), (b"origin", b"http://mail:8700")]}
    )
    check_origin(request, Settings(host="0.0.0.0"))
