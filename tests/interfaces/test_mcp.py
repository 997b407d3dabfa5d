import asyncio
import json

import pytest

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
            assert "attach first" in tools.client.instructions
            return await tools.client.list_tools()

    listed = asyncio.run(look())
    definitions = json.dumps(listed.model_dump(by_alias=True, exclude_none=True))
    assert len(listed.tools) == 12
    assert len(definitions.encode()) <= 10_000
    assert "anyOf" not in definitions
    assert "$ref" not in definitions


def test_mcp_needs_an_agents_token(api):
    assert refusal(api.http.post("/mcp", json={})) == (401, "missing_token")
    assert refusal(api.http.post("/mcp", json={}, headers={"Authorization": "Bearer no"})) == (
        401,
        "invalid_token",
    )
