import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from tests.support.api import Caller, refusal


def test_message_comes_back_exactly_as_sent(api):
    alice, bob = api.agents("alice", "bob")
    body = '\ufeff  tabs\t, CRLF\r\n, \x1b[31m, 🦉, "quotes", \\u0000 / \u2028\n\n'
    sent = alice.send(
        bob, " A subject ", body, concepts=["Auth"], tickets=["#1"], sessions=["s"], priority="high"
    )
    got = bob.get(sent)
    assert sent["id"] == f"MESSAGE:{uuid.UUID(sent['id'].removeprefix('MESSAGE:'), version=4)}"
    assert (sent["status"], sent["recipients"], sent["duplicate"]) == ("sent", [bob.name], False)
    assert (got["subject"], got["body"], got["from"], got["seq"]) == (
        " A subject ",
        body,
        alice.name,
        sent["seq"],
    )
    assert (got["concepts"], got["tickets"], got["sessions"], got["priority"]) == (
        ["Auth"],
        ["#1"],
        ["s"],
        "high",
    )
    assert (got["state"], got["freshness"], got["thread"]) == ("unread", "new", sent["id"])


def test_addresses_work_as_people_type_them(api):
    alice, bob = api.agents("alice", "bob")
    sent = alice.send([f"  @{bob.name.upper()} ", bob.name, "@Me"], kind=" Question")
    assert sent["recipients"] == [bob.name, alice.name]
    assert bob.get({"id": sent["id"].removeprefix("MESSAGE:").upper()})["kind"] == "question"


def test_misspelt_recipient_is_refused_with_the_nearest_name(api):
    alice, _ = api.agent(), api.register("engineer")
    before = api.seq()
    refused = alice.try_send("enginer")
    assert refusal(refused) == (422, "unknown_agent")
    assert "Did you mean engineer" in refused.json()["detail"]
    assert "`postroom who`" in alice.try_send("q" * 40).json()["detail"]
    assert api.seq() == before
    assert alice.send("engineer")["seq"] == before + 1


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"from": "bob"}, 422, "the sender comes from the token"),
        ({"body": "é" * (128 * 1024 + 1)}, 413, "262144 (POSTROOM_MAX_BODY_BYTES)"),
        ({"body": "x" * (2 * 1024 * 1024)}, 413, "POSTROOM_MAX_REQUEST_BYTES"),
        ({"subject": "s" * 301}, 422, "300 (POSTROOM_MAX_SUBJECT_CHARS)"),
        ({"subject": None}, 422, "`subject`"),
        ({"to": [f"a{n}" for n in range(101)]}, 422, "POSTROOM_MAX_RECIPIENTS"),
        ({"to": ["@me", "postroom"]}, 422, "takes no mail"),
        ({"to": []}, 422, "`to`"),
        ({"to": "no spaces"}, 422, "is not a name"),
        ({"concepts": [str(n) for n in range(33)]}, 422, "POSTROOM_MAX_TAGS"),
        ({"tickets": ["t" * 201]}, 422, "POSTROOM_MAX_LABEL_CHARS"),
        ({"thread": "t" * 201}, 422, "POSTROOM_MAX_LABEL_CHARS"),
        ({"idempotency_key": "k" * 201}, 422, "POSTROOM_MAX_LABEL_CHARS"),
        ({"body": "a\0b"}, 422, "NUL"),
        ({"body": "\ud800"}, 422, "`body`"),
        ({"sessions": ["\udfff"]}, 422, "`sessions.0`"),
        ({"\ud800": 1}, 422, ""),
        ({"kind": "memo"}, 422, "`kind`"),
        ({"kind": "question", "wake": False}, 422, "cannot be quiet"),
        ({"priority": "urgent", "wake": False}, 422, "cannot be quiet"),
        ({"kind": "task", "expires_at": "2001-01-01T00:00:00Z"}, 422, "already past"),
        ({"expires_at": "2999-01-01T00:00:00Z"}, 422, "Only a task expires"),
        ({"in_reply_to": "nonsense"}, 404, "No message"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_refused_send_names_its_cause_and_writes_nothing(api, fields, status, named):
    alice = api.agent()
    before = api.seq()
    content = json.dumps({"to": "@me", "subject": "s", **fields})
    response = api.http.post(
        "/v1/messages", content=content, headers={"Authorization": f"Bearer {alice.token}"}
    )
    assert refusal(response)[0] == status
    assert named in response.json()["detail"]
    assert api.seq() == before


@pytest.mark.parametrize(
    "content", [b"", b"{", b"[]", b"\xff\xfe\xfd", b"[" * 100_000], ids=lambda c: ascii(c[:5])
)
def test_unreadable_request_is_a_problem_not_a_crash(api, content):
    headers = {"Authorization": f"Bearer {api.agent().token}"}
    assert refusal(api.http.post("/v1/messages", content=content, headers=headers))[0] in (400, 422)


def test_resend_eight_times_at_once_stores_one_message(api):
    alice, bob = api.agents("alice", "bob")
    barrier = Barrier(8)

    def resend(_):
        barrier.wait()
        return alice.send(bob, idempotency_key="once")

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(resend, range(8)))
    assert bob.ids() == list({answer["id"] for answer in answers})
    assert sorted(answer["duplicate"] for answer in answers) == [False] + [True] * 7
    assert refusal(alice.try_send(bob, body="other", idempotency_key="once")) == (409, "idempotency_conflict")
    assert not bob.send(alice, idempotency_key="once")["duplicate"]


def test_reply_inherits_from_a_parent_that_it_may_read(api):
    alice, bob, eve = api.agents("alice", "bob", "eve")
    first = alice.send(bob, "Plan", thread="release")
    reply = alice.get(bob.reply(first, "Agreed"))
    assert (reply["to"], reply["subject"], reply["thread"]) == ([alice.name], "Re: Plan", "release")
    assert bob.get(alice.reply(reply))["subject"] == "Re: Plan"
    assert bob.get(first)["state"] == "read"
    assert bob.page(thread="release")["total"] == 3
    assert refusal(eve.try_send(alice, in_reply_to=first["id"])) == (404, "not_found")


def test_forbidden_and_missing_messages_look_the_same(api):
    alice, bob, eve = api.agents("alice", "bob", "eve")
    private = eve.request("GET", f"/messages/{alice.send(bob)['id']}")
    missing = eve.request("GET", "/messages/MESSAGE:00000000-0000-4000-8000-000000000000")
    assert (private.status_code, private.text) == (404, missing.text)


def test_tokens_are_stored_hashed_and_can_be_replaced_or_disabled(api):
    alice, bob = api.agents("alice", "bob")
    stored = b"".join(path.read_bytes() for path in api.journal.folder.rglob("*.aof"))
    assert alice.name.encode() in stored
    assert alice.token.encode() not in stored
    renewed = Caller(api, api.operator.ok("POST", f"/agents/{alice.name}/token")["token"])
    assert refusal(alice.try_send(bob)) == (401, "invalid_token")
    renewed.send(bob)
    api.operator.ok("POST", f"/agents/{alice.name}/disable")
    assert refusal(renewed.try_send(bob)) == (401, "agent_disabled")
    assert refusal(bob.try_send(alice)) == (409, "recipient_disabled")
    api.operator.ok("POST", f"/agents/{alice.name}/enable")
    assert renewed.get(bob.send(alice))["state"] == "unread"


def test_operator_and_agents_each_keep_to_their_routes(api):
    alice = api.agent()
    assert refusal(alice.request("POST", "/agents", {"name": "x", "overseer": True})) == (
        403,
        "operator_required",
    )
    assert refusal(alice.request("GET", "/status")) == (403, "operator_required")
    assert refusal(api.operator.try_send(alice)) == (403, "agent_required")
    assert refusal(api.operator.request("POST", "/agents", {"name": alice.name})) == (409, "agent_exists")
    assert refusal(api.http.get("/v1/messages")) == (401, "missing_token")
    assert refusal(Caller(api, "wrong").request("POST", "/messages", {})) == (401, "invalid_token")
    assert refusal(alice.request("GET", "/messages", stat="unread")) == (422, "invalid_request")
    assert refusal(alice.request("GET", "/messages", state=["unread", "read"])) == (422, "invalid_request")
    assert refusal(alice.request("GET", "/agents", limit=1)) == (422, "invalid_request")


def test_rate_limit_refuses_one_agent_and_says_when_to_retry(rig):
    api = rig.serve(sends_per_minute=3)
    alice, bob = api.agents("alice", "bob")
    first = [alice.send(bob, idempotency_key=str(n)) for n in range(3)][0]  # noqa: RUF015
    before, refused = api.seq(), alice.try_send(bob)
    assert refusal(refused) == (429, "rate_limited")
    assert 0 < int(refused.headers["Retry-After"]) <= 60
    assert api.seq() == before
    assert alice.send(bob, idempotency_key="0")["id"] == first["id"]
    bob.send(alice)


@pytest.mark.parametrize("never", ["9999-12-31T23:59:59.999999Z", "9999-12-31T23:00:00-12:00"])
def test_task_that_expires_at_the_end_of_time_can_be_read(api, never):
    alice = api.agent()
    assert (
        alice.get(alice.send("@me", kind="task", expires_at=never))["expires_at"]
        == "9999-12-31T23:59:59.000Z"
    )


def test_request_in_chunks_is_read_whole_and_held_to_the_limit(api):
    alice = api.agent()

    def send(*body):
        chunks = iter([b'{"to": "@me", "subject": "In chunks", "body": "', *body, b'"}'])
        return api.http.post(
            "/v1/messages", content=chunks, headers={"Authorization": f"Bearer {alice.token}"}
        )

    assert alice.get(send(b"x" * 100_000, b"y" * 100_000).json())["body"] == "x" * 100_000 + "y" * 100_000
    refused = send(*[b"x" * 2**20] * 2)
    assert (refused.status_code, refused.json()["limit"]) == (413, "max_request_bytes")
