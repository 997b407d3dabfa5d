"""Watchers: a passive wait shows its agent as connected, and is not the session's call."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import ids
from tests.support.stack import eventually

NOTHING = 10**13


def entry(api, agent):
    return next(one for one in api.operator.ok("GET", "/agents")["agents"] if one["name"] == agent.name)


def shorten_lease(api, agent, ms):
    """As if most of its 15 s had gone by."""
    at, seq, _ = api.journal.client.hget("postroom:seen", agent.name).split(b":")
    api.journal.client.hset("postroom:seen", agent.name, b"%b:%b:%d" % (at, seq, time.time() * 1000 + ms))


def lease_seconds(api, agent):
    return int(api.journal.client.hget("postroom:seen", agent.name).split(b":")[2]) / 1000 - time.time()


def test_passive_wait_and_stream_make_no_mail_old(api):
    alice, bob = api.agents("alice", "bob")
    bob.attach()
    seen = entry(api, bob)["last_seen"]
    question = alice.send(bob, kind="question")
    assert ids(bob.wait(passive=True)) == ids(bob.wait(5, passive=True)) == [question["id"]]
    headers = {"Authorization": f"Bearer {bob.token}"}
    with api.http.stream("GET", "/v1/events?passive=true", headers=headers) as response:
        assert next(response.iter_lines()) == f"id: {question['seq']}"
    assert entry(api, bob)["last_seen"] == seen
    assert ids(bob.attach()["new"]) == [question["id"]]
    assert entry(api, bob)["connected"]


def test_connected_is_a_lease_that_an_open_wait_renews_and_a_quick_look_seldom_writes(quick):
    alice, bob = quick.agents("alice", "bob")
    assert alice.send(bob)["connected"] == {bob.name: False}
    bob.wait(passive=True)
    found, sent = entry(quick, bob), alice.send([alice, bob])
    assert (found["connected"], found["presence"], found["last_seen"]) == (True, "away", None)
    assert sent["connected"] == {alice.name: False, bob.name: True}
    assert 10 < lease_seconds(quick, bob) <= 15

    shorten_lease(quick, bob, 14_000)
    before = quick.journal.client.hget("postroom:seen", bob.name)
    bob.wait(passive=True)
    assert quick.journal.client.hget("postroom:seen", bob.name) == before

    # Too much is left for the first look to renew it, so the wait must wake by itself to do so.
    shorten_lease(quick, bob, 6500)
    with ThreadPoolExecutor(1) as pool:
        waited = pool.submit(bob.wait, 2.5, passive=True, after=NOTHING)
        eventually(lambda: lease_seconds(quick, bob) > 10)
        assert waited.result() == []

    shorten_lease(quick, bob, 0)
    bob.wait()
    assert not entry(quick, bob)["connected"]
