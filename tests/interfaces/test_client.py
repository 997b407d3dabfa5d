import asyncio
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest

import postroom
from postroom.clients.short_lived import ShortLivedClient
from tests.support.api import ids
from tests.support.cli import Cli
from tests.support.lossy import LossyLink
from tests.support.stack import POSTROOM, clean_env


def client(agent, kind=postroom.Client, **options):
    return kind(**{"url": agent.api.url, "token": agent.token, **options})


def test_resend_after_lost_reply_stores_one_message_and_a_move_is_not_repeated(api):
    alice, losses = api.agent(), iter([True, True])
    with LossyLink(urlsplit(api.url).port, lambda: next(losses, False)) as link:
        mail = client(alice, url=f"http://127.0.0.1:{link.port}")
        sent = mail.send("@me", "Once", kind="task")
        assert (link.lost, sent["duplicate"], alice.ids()) == (2, True, [sent["id"]])
        losses = iter([True])
        with pytest.raises(postroom.Unconfirmed):
            mail.move_task(sent["id"], "working")
        assert mail.get(sent["id"])["task"]["state"] == "working"


def test_ask_returns_only_the_reply_to_its_own_question(api):
    alice, bob, carol = api.agents("alice", "bob", "carol")
    earlier = alice.send(bob, kind="question")
    bob.reply(earlier, "An old answer")
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(client(alice).ask, [bob.name, carol.name], "And now?", timeout=30)
        (question,) = bob.wait(20)
        carol.mark(question, "abandoned")
        bob.reply(question, "A new answer")
        assert asking.result()["body"] == "A new answer"
    with pytest.raises(postroom.Unanswered) as raised:
        client(alice).ask(bob.name, "Hello?", timeout=0.1)
    assert ids(bob.wait()) == [raised.value.extra["id"]]


def test_errors_are_typed_and_a_replaced_session_is_one(quick):
    alice = quick.agent()
    first, second = client(alice), client(alice)
    with pytest.raises(postroom.InvalidRequest, match="No agent is named"):
        first.send("nobody", "s")
    with pytest.raises(postroom.InvalidRequest):
        first.send("@me", "s", "\ud800")
    with pytest.raises(postroom.NotFound):
        first.get("..")
    first.attach()
    second.attach()
    with pytest.raises(postroom.Conflict) as raised:
        first.page()
    assert raised.value.code == "session_replaced"
    assert first.attach()["started"]
    quick.process.kill()
    with pytest.raises(postroom.TryLater, match="postroom up"):
        client(alice, retry_seconds=0.2).page()


def test_seq_serves_as_an_id_and_a_watch_can_be_narrowed(api):
    mail = client(api.agent())
    task = mail.send("@me", "Port it", "abcdef", kind="task")
    urgent = mail.send(body="Stop", in_reply_to=task["seq"], priority="urgent")
    assert next(mail.watch(min_priority="high", important=True, passive=True))["id"] == urgent["id"]
    assert ids(mail.wait(in_reply_to=task["seq"])["messages"]) == [urgent["id"]]
    assert mail.get(task["seq"], body_offset=2, body_limit=3)["body"] == "cde"
    assert mail.move_task(task["seq"], "working")["state"] == "working"
    hour_ago = datetime.now(UTC) - timedelta(hours=1)
    assert ids(mail.messages(task_state="working", since=hour_ago)) == [task["id"]]
    assert mail.mark(urgent["seq"])["count"] == 1
    assert mail.retract(urgent["seq"])["id"] == urgent["id"]


@pytest.mark.parametrize("kind", [postroom.Client, ShortLivedClient])
def test_client_with_no_pool_behaves_as_the_pooled_one(api, kind):
    alice, odd = api.agent(), "a b&c=d+e#f?/%20 é😀"
    mail = client(alice, kind, retry_seconds=0)
    sent = mail.send("@me", "Odd", thread=odd)
    assert ids(mail.messages(thread=odd, archived=False)) == [sent["id"]]
    with pytest.raises(postroom.NotFound):
        mail.get(odd)
    with pytest.raises(postroom.InvalidRequest) as raised:
        mail.send("@me", "Large", "x" * 20_000_000)
    assert raised.value.status == 413
    with socket.create_server(("127.0.0.1", 0)) as stalled:
        mail = client(alice, kind, url=f"http://127.0.0.1:{stalled.getsockname()[1]}", retry_seconds=0)
        with pytest.raises(postroom.Unconfirmed):
            mail._call("POST", "/messages", body={}, timeout=0.05)
        with pytest.raises(postroom.TryLater, match="took the request"):
            mail._call("GET", "/messages", timeout=0.05)


def test_async_client_pages_through_everything(api):
    alice = api.agent()

    async def run():
        async with client(alice, postroom.AsyncClient) as mail:
            sent = await asyncio.gather(*(mail.send("@me", str(n)) for n in range(120)))
            return sent, [message async for message in mail.messages(sender="@me")]

    sent, listed = asyncio.run(run())
    assert ids(listed) == ids(sorted(sent, key=lambda message: -message["seq"]))


def test_watch_goes_on_through_a_restart(quick):
    alice = quick.agent()
    env = clean_env(url=quick.url, token=alice.token)
    with subprocess.Popen([*POSTROOM, "watch", "--json"], env=env, stdout=subprocess.PIPE) as watch:
        try:
            for _ in range(2):
                assert alice.send("@me")["id"] == json.loads(watch.stdout.readline())["id"]
                quick.journal.kill()
                quick.journal.start()
        finally:
            watch.kill()


def test_client_is_light_to_import():
    code = "import sys; from postroom import Client; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "postroom.clients.blocking" in loaded
    assert not {"celery", "neo4j", "qdrant_client", "fastapi", "pydantic", "redis"} & set(loaded)


def test_completion_offers_commands():
    assert "_POSTROOM_COMPLETE" in Cli().ok("completion", "zsh")
    assert (
        Cli().ok(_POSTROOM_COMPLETE="bash_complete", COMP_WORDS="postroom wat", COMP_CWORD="1")
        == "plain,watch\n"
    )
