import asyncio
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.support.api import Caller, ids, refusal
from tests.support.stack import eventually


def waiting(api, *agents):
    """A wait's first look is its agent's first call, so presence shows that it has begun."""
    names = {agent.name for agent in agents}
    roster = api.operator.ok("GET", "/agents")["agents"]
    return names <= {one["name"] for one in roster if one["presence"] == "active"}


def test_wait_on_one_producer_ends_on_a_send_to_another(quick, rig):
    alice, bob = quick.agents("alice", "bob")
    elsewhere = Caller(rig.serve(quick.journal), bob.token)
    with ThreadPoolExecutor(1) as pool:
        after = 0
        for _ in range(50):
            waited = pool.submit(elsewhere.wait, 20, after=after)
            sent = alice.send(bob)
            assert ids(waited.result()) == [sent["id"]]
            after = sent["seq"]


def test_only_waking_mail_ends_a_wait(api):
    alice, bob, carol = api.agents("alice", "bob", "carol")
    quiet = [alice.send("*"), alice.send(bob, wake=False), alice.send("*", kind="task", wake=False)]
    waking = [
        alice.send("*", wake=True),
        alice.send("*", kind="question"),
        alice.send(["*", bob]),
        carol.send(bob),
    ]
    assert bob.page()["total"] == len(quiet + waking)
    assert ids(bob.wait()) == ids(waking)
    assert ids(bob.wait(sender=carol)) == ids(waking[3:])
    assert ids(carol.wait()) == ids(waking[:2])
    bob.mark(waking[0], "archived")
    bob.mark(waking[1])
    assert bob.ok("GET", "/wait", limit=1)["next_after"] == waking[2]["seq"]
    assert refusal(bob.request("GET", "/wait", timeout=51)) == (422, "limit_exceeded")


def test_wait_for_a_reply_ignores_an_old_answer_and_ends_on_a_quiet_one(api):
    alice, bob = api.agents("alice", "bob")
    bob.reply(alice.send(bob, kind="question"))
    question = alice.send(bob, kind="question")
    assert alice.wait(0.1, in_reply_to=question["id"]) == []
    answer = bob.reply(question, wake=False)
    alice.attach(stale_after_seconds=0)
    assert alice.wait() == []
    assert ids(alice.wait(in_reply_to=question["id"])) == [answer["id"]]


@pytest.mark.parametrize(("route", "code"), [("token", "invalid_token"), ("disable", "agent_disabled")])
def test_new_token_or_disabling_ends_an_open_wait(api, route, code):
    bob = api.agent()
    with ThreadPoolExecutor(1) as pool:
        waited = pool.submit(bob.request, "GET", "/wait", timeout=50)
        eventually(lambda: waiting(api, bob))
        api.operator.ok("POST", f"/agents/{bob.name}/{route}")
        assert refusal(waited.result(20)) == (401, code)


def test_event_stream_resumes_after_its_last_id_and_ends_with_its_token(api):
    alice, bob = api.agents("alice", "bob")
    seen, missed = alice.send(bob), alice.send(bob, body="a\u2028b\nc")
    headers = {"Authorization": f"Bearer {bob.token}", "Last-Event-ID": str(seen["seq"])}
    with api.http.stream("GET", "/v1/events", headers=headers) as response:
        data = (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))
        assert (next(data)["id"], response.headers["content-type"][:17]) == (
            missed["id"],
            "text/event-stream",
        )
        assert alice.send(bob)["id"] == next(data)["id"]
        api.operator.ok("POST", f"/agents/{bob.name}/token")
        assert [event["code"] for event in data] == ["invalid_token"]


@pytest.mark.parametrize("path", ["wait", "events"])
def test_mail_for_a_waiter_that_has_gone_is_new_to_the_next_session(quick, path):
    alice, bob = quick.agents("alice", "bob")
    bob.attach()
    address = urlsplit(quick.url)
    with socket.create_connection((address.hostname, address.port)) as gone:
        gone.sendall(
            f"GET /v1/{path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {bob.token}\r\n\r\n".encode()
        )
        eventually(lambda: quick.journal.client.info("clients")["blocked_clients"])
    quick.seq()
    sent = alice.send(bob, kind="question")
    quick.seq()
    assert ids(bob.attach()["new"]) == [sent["id"]]


def test_thousand_waiters_each_get_their_own_message_over_a_few_connections(quick):
    sender, agents = quick.agent(), [quick.agent() for _ in range(1000)]
    address = urlsplit(quick.url)

    async def wait(agent):
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        writer.write(
            f"GET /v1/wait?timeout=50 HTTP/1.0\r\nAuthorization: Bearer {agent.token}\r\n\r\n".encode()
        )
        response = await reader.read()
        writer.close()
        return ids(json.loads(response.partition(b"\r\n\r\n")[2])["messages"])

    def send_all():
        eventually(lambda: waiting(quick, *agents))
        assert quick.journal.client.info("clients")["connected_clients"] < 10
        return [[sender.send(agent)["id"]] for agent in agents]

    async def run():
        return await asyncio.gather(asyncio.to_thread(send_all), *map(wait, agents))

    sent, *received = asyncio.run(run())
    assert received == sent
