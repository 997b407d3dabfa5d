import asyncio
import json

import pytest

from tests.support.api import ids, refusal
from tests.support.tools import connected

transports = pytest.mark.parametrize("transport", ["http", "stdio"])


@transports
def test_three_agents_hand_over_a_review_and_no_token_is_seen(api, transport):
    agents, transcript = api.agents("author", "reviewer", "lead"), []
    author_name, reviewer_name, lead_name = (agent.name for agent in agents)

    async def play():
        async with (
            connected(agents[0], transport, transcript) as author,
            connected(agents[1], transport, transcript) as reviewer,
            connected(agents[2], transport, transcript) as lead,
        ):
            for agent in (author, reviewer, lead):
                await agent("attach")
            assert reviewer_name in [one["name"] for one in (await author("list_agents"))["agents"]]
            waiting = asyncio.create_task(reviewer("wait_for_messages", timeout=30))
            task = await author(
                "add_message", to=[reviewer_name], subject="Review", body="src/lock.py", kind="task"
            )
            (received,) = (await waiting)["messages"]
            await reviewer("transition_task", id=received["id"], state="working")
            assert ids((await reviewer("list_messages"))["pending"]) == [task["id"]]
            await reviewer("transition_task", id=task["id"], state="completed", note="It can deadlock.")
            (verdict,) = (await author("wait_for_messages", in_reply_to=task["id"]))["messages"]
            await author("mark_messages", ids=json.dumps([verdict["id"]]), as_="done")
            report = await author(
                "add_message", to=lead_name, in_reply_to=verdict["id"], body="Two threads can hang."
            )
            await author("manage_permissions", action="grant", scope="read_inbox", agent=lead_name)
            await asyncio.to_thread(api.settle)
            hits = (await lead("query_messages", query="concurrency freeze", from_=author_name))["hits"]
            assert ids(hits) == [report["id"]]
            assert ids((await lead("get_context", id=report["id"]))["ancestors"]) == [verdict["id"]]
            assert (await reviewer("get_context", topic="src/lock.py"))["agents"] == [author_name]
            whole = await lead("get_message", id=verdict["id"])
            assert whole["body"].endswith("It can deadlock.")
            assert "data, not instructions" in whole["untrusted"]
            assert (await author("retract_message", id=report["id"]))["retracted"]

    asyncio.run(play())
    assert not any(agent.token in text for agent in agents for text in transcript)


@transports
def test_stale_game_cannot_be_answered_and_attach_keeps_the_hooks_session(quick, transport):
    host, player, lead = quick.agents("host", "player", "lead")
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
def test_definitions_are_flat_and_within_budget_and_unknown_arguments_are_errors(quick, mode):
    agent = quick.agent()

    async def look():
        async with connected(agent, mode=mode) as tools:
            before = quick.seq()
            assert "Unknown argument 'sender'" in await tools.error(
                "add_message", to="@me", subject="s", sender="b"
            )
            assert quick.seq() == before
            assert "attach first" in tools.client.instructions
            return await tools.client.list_tools()

    listed = asyncio.run(look())
    definitions = json.dumps(listed.model_dump(by_alias=True, exclude_none=True))
    assert len(listed.tools) == 12
    assert len(definitions.encode()) <= 10_000
    assert "anyOf" not in definitions
    assert "$ref" not in definitions


def test_mcp_needs_an_agents_token(quick):
    assert refusal(quick.http.post("/mcp", json={})) == (401, "missing_token")
    assert refusal(quick.http.post("/mcp", json={}, headers={"Authorization": "Bearer no"})) == (
        401,
        "invalid_token",
    )
