import pytest

from postroom.core.journal.formats import FORMAT
from tests.support.api import refusal
from tests.support.rig import free_port
from tests.support.stack import eventually


@pytest.mark.parametrize(
    "setting",
    [
        "appendonly no",
        "appendfsync everysec",
        "no-appendfsync-on-rewrite yes",
        "maxmemory-policy allkeys-lru",
    ],
)
def test_producer_refuses_a_redis_that_could_lose_mail(rig, setting):
    journal = rig.journal(*f"--{setting}".split())
    producer = rig.postroom("serve", journal=journal, port=free_port())
    assert producer.exit_code() == 1
    assert f"`{setting}`" in producer.log
    assert journal.client.dbsize() == 0


def test_redis_that_hides_its_settings_must_be_vouched_for(rig):
    journal = rig.journal("--rename-command", "CONFIG", "")
    producer = rig.postroom("serve", journal=journal, port=free_port())
    assert producer.exit_code() == 1
    assert "POSTROOM_JOURNAL_SYNCS" in producer.log
    assert rig.serve(journal, journal_syncs=True).agent().send("@me")["status"] == "sent"


def test_acks_stop_while_the_redis_does_not_sync(rig):
    api = rig.serve(confirm_seconds=1.5)
    alice = api.agent()
    first = alice.send("@me")
    api.journal.client.config_set("appendfsync", "everysec")
    assert refusal(alice.try_send("@me", idempotency_key="k")) == (503, "unconfirmed")
    before, refused = api.seq(), alice.try_send("@me")
    assert refusal(refused) == (503, "journal_not_durable")
    assert "appendfsync" in refused.json()["detail"]
    assert (api.seq(), api.ready(), alice.get(first)["id"]) == (before, False, first["id"])
    api.journal.client.config_set("appendfsync", "always")
    assert alice.send("@me", idempotency_key="k")["duplicate"]


def test_ack_waits_for_the_replicas_even_for_a_duplicate(rig):
    primary = rig.journal("--repl-diskless-sync-delay", "0")
    replica = rig.journal("--replicaof", "127.0.0.1", str(primary.port))
    api = rig.serve(primary, min_replicas=1, confirm_seconds=3)
    alice = api.agent()
    first = alice.send("@me")
    replica.kill()
    for _ in range(2):
        assert refusal(alice.try_send("@me", idempotency_key="k")) == (503, "unconfirmed")
    assert alice.get(first)["id"] == first["id"]
    replica.start()
    assert eventually(lambda: alice.try_send("@me", idempotency_key="k").json().get("duplicate"))


def test_first_request_after_a_journal_restart_succeeds(rig):
    api = rig.serve()
    alice = api.agent()
    first = alice.send("@me")
    api.journal.kill()
    api.journal.start()
    assert [alice.send("@me")["id"], first["id"]] == alice.ids()


def test_producer_stops_when_its_journal_comes_back_empty(rig):
    api = rig.serve()
    alice, journal_id = api.agent(), api.status()["journal"]["id"]
    api.journal.client.flushall()
    assert api.process.exit_code() == 1
    assert journal_id in api.process.log
    assert alice.name not in api.process.log
    assert api.journal.client.dbsize() == 0


def test_newer_format_is_refused(rig):
    api = rig.serve()
    api.journal.client.hset("postroom:meta", "format", FORMAT + 1)
    producer = rig.postroom("serve", journal=api.journal, port=free_port())
    assert producer.exit_code() == 1
    assert "Upgrade Postroom" in producer.log
