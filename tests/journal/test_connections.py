"""The producer's connections to its stores."""

import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from postroom.core.config.settings import Settings
from postroom.core.errors import TryLater
from postroom.core.journal.blocking import Journal
from tests.support.api import refusal
from tests.support.rig import free_port
from tests.support.stack import eventually


def test_journal_is_reached_over_tls_as_a_user_in_another_database_and_again_after_a_restart(rig):
    journal, port, certificate = rig.tls_journal("--user", "mail", "on", ">secret", "~*", "+@all")
    url = f"rediss://mail:secret@127.0.0.1:{port}/3?ssl_ca_certs={certificate}"
    alice = rig.serve(SimpleNamespace(url=url)).agent()
    first = alice.send("@me", body="é" * 100_000)
    journal.kill()
    journal.start()
    assert [alice.send("@me")["id"], first["id"]] == alice.ids()
    assert alice.get(first)["body"] == "é" * 100_000
    assert list(journal.client.info("keyspace")) == ["db3"]


def test_journal_that_begins_to_want_a_password_is_not_taken_for_one_that_does_not_sync(quick):
    alice = quick.agent()
    quick.journal.client.config_set("requirepass", "secret")
    quick.journal.client.client_kill_filter(_type="normal", skipme=True)
    eventually(lambda: "NOAUTH" in alice.try_send("@me").text)
    refused = alice.try_send("@me")
    assert refusal(refused) == (503, "journal_down") and "POSTROOM_JOURNAL_URL" in refused.text
    eventually(lambda: "NOAUTH" in alice.request("GET", "/messages").text)


def test_change_that_the_journal_never_ran_is_to_be_tried_later_and_is_not_in_doubt(quick):
    alice, journal = quick.agent(), quick.journal
    first = alice.send("@me")
    journal.client.replicaof("127.0.0.1", free_port())
    refused = alice.try_send("@me")
    assert refusal(refused) == (503, "journal_down") and "READONLY" in refused.text
    journal.kill()
    eventually(lambda: "refused" in alice.try_send("@me").text)
    assert refusal(alice.try_send("@me")) == (503, "journal_down")
    journal.start()
    assert alice.ids() == [first["id"]]


def test_scripts_are_loaded_again_after_a_flush(quick):
    alice = quick.agent()
    first = alice.send("@me")
    quick.journal.client.script_flush()
    assert [alice.send("@me")["id"], first["id"]] == alice.ids()


def test_journal_that_is_busy_with_a_script_is_waited_for_and_not_taken_for_one_that_does_not_sync(quick):
    alice, client = quick.agent(), quick.journal.client
    first = alice.send("@me")
    client.config_set("busy-reply-threshold", 10)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(
            client.eval,
            "local start = redis.call('TIME')[1] while redis.call('TIME')[1] - start < 20 do end",
            0,
        )
        eventually(lambda: alice.request("GET", "/messages").status_code == 503)
        refusals = [refusal(alice.try_send("@me")) for _ in range(2)]
        with pytest.raises(TryLater):
            Journal.open(Settings(journal_url=quick.journal.url))
        client.script_kill()
    assert refusals == [(503, "journal_down")] * 2
    assert [alice.send("@me")["id"], first["id"]] == alice.ids()


def test_journal_that_hangs_after_answering_is_given_up_on_in_time_and_then_used_again(rig):
    api = rig.serve(confirm_seconds=0.5)
    alice = api.agent()
    alice.send("@me")
    api.journal.signal(signal.SIGSTOP)
    refused = alice.try_send("@me", idempotency_key="k")
    api.journal.signal(signal.SIGCONT)
    assert refusal(refused) == (503, "unconfirmed")
    assert "no answer in time" in refused.text
    assert alice.send("@me", idempotency_key="k")["id"] == alice.ids()[0]
    assert len(alice.ids()) == 2


def test_graph_read_is_503_while_neo4j_is_down(rig):
    alice = rig.serve(neo4j_url=f"bolt://127.0.0.1:{free_port()}", neo4j_password="none").agent()
    for path in (f"/messages/{alice.send('@me')['id']}/context", "/topics", "/topics/x"):
        assert refusal(alice.request("GET", path)) == (503, "graph_down")
