"""The CLI and the MCP tools, where they search or read the graph."""

import asyncio
import json
import uuid

import pytest

from tests.support.api import ids
from tests.support.tools import connected


@pytest.fixture
def names(cli):
    made = [f"{role}-{uuid.uuid4().hex[:6]}" for role in ("ann", "ben")]
    cli.ok("agent", "add", *made)
    return made


def test_send_list_read_and_search(api, cli, names):
    ann, ben = names
    body = "\ufeffThe disk is full.\r\n\x1b[2Jgone"
    sent = cli.json("send", ben.upper(), "Out\nage\x07", "-", "--as", ann, stdin=body.encode())
    assert f"{ann} -> {ben}  unread new note  Out age\\x07" in cli.ok("inbox", POSTROOM_AGENT=ben)
    assert "The disk is full.\n\\x1b[2Jgone" in cli.ok("read", sent["id"], "--as", ben)
    assert cli.json("inbox", "--state", "READ", "--as", ben)["total"] == 1
    api.settle()
    assert sent["id"] in cli.ok("search", "no", "storage", "left", "--as", ben)
    assert "is ok" in cli.ok("status")
    assert ann in cli.ok("agent", "list")


@pytest.mark.parametrize("transport", ["http", "stdio"])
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


def test_search_tool_tells_a_model_what_to_make_of_its_answer(api, stack):
    agent = api.agent()
    agent.send("@me", "Walrus")
    api.settle()

    async def play():
        async with connected(agent, "http", []) as tool:
            found = await tool("query_messages", query="walrus", kind="note")
            assert (found["hits"][0]["words"], found["complete"], "note" in found) == ("all", True, False)
            with stack.paused("relay"):
                agent.send("@me", "SEAL-7")
                found = await tool("query_messages", query="SEAL-7")
            assert (found["hits"][0]["words"], found["complete"]) == ("none", False)
            assert "No hit has the query's words" in found["note"] and "Search again" in found["note"]

    asyncio.run(play())
