"""A whole stack that comes back, from an export, after a kill, or from an earlier release's home."""

import json
import shutil

import pytest

from postroom.core.journal.formats import FORMAT
from tests.support import history
from tests.support.api import Api, Caller
from tests.support.cli import Cli
from tests.support.neo import Neo
from tests.support.paths import FIXTURES
from tests.support.stack import START_SECONDS, Stack, eventually


def test_restored_home_has_the_same_mail_and_wakes_nobody(rig, receiver, tmp_path):
    source, file, home = rig.serve(webhook_allow="loopback"), tmp_path / "mail.jsonl", tmp_path / "home"
    tokens = history.play(source, receiver.url)
    Cli(url=source.url, operator_token=source.operator.token).ok("export", file)
    assert file.stat().st_mode & 0o777 == 0o600
    assert "sk-1" not in file.read_text()
    assert Cli().json("restore", file, "--home", home) == {"events": source.seq(), "uploads": 0}
    assert "already holds" in Cli().run("restore", file, "--home", home).stderr
    with Stack(home) as stack:
        api = Api(stack.url, stack.operator_token)
        assert history.seen(api, tokens) == history.seen(source, tokens)
        api.settle(START_SECONDS)
        coder = Caller(api, tokens["coder"])
        eventually(lambda: coder.search("plan")["complete"])
        assert (api.faults(), receiver.wakes) == ([], [])
        new = Caller(api, tokens["lead"]).send("coder", priority="urgent")
        assert eventually(lambda: receiver.wakes)[0].ids == [new["id"]]


def test_mail_is_readable_with_the_views_down_and_survives_a_kill_of_everything(tmp_path):
    with Stack(tmp_path, lease_seconds=3) as stack:
        api = Api(stack.url, stack.operator_token)
        alice, bob = api.agents("alice", "bob")
        with stack.paused("neo4j", "worker-*"):
            sent = alice.send(bob, "Outage", "The database ran out of disk space overnight.")
            assert bob.get(sent)["stages"] == {"graph": "pending", "index": "pending"}
            stack.kill_all()
        stack.start()
        assert bob.ids() == [sent["id"]]
        api.settle(START_SECONDS)
        with Neo(stack.info) as neo:
            assert ("SENT_TO", bob.name) in neo.edges(sent)
        assert bob.found("storage was full") == [sent["id"]]


@pytest.mark.parametrize("released", sorted(FIXTURES.glob("format-*")), ids=lambda folder: folder.name)
def test_home_of_a_release_opens_whole_and_its_views_are_filled(rig, tmp_path, released):
    home, expected = tmp_path / "home", json.loads((released / "expected.json").read_text())
    shutil.copytree(released / "journal", home / "journal")
    history.copy_database(released, home)
    meta = rig.journal(folder=shutil.copytree(released / "journal", tmp_path / "copy")).client.hgetall(
        "postroom:meta"
    )
    stamp = {"journal_id": meta[b"id"].decode(), "format": int(meta[b"format"])}
    (home / "stamp.json").write_text(json.dumps(stamp))
    # Its webhook points at a port that is not ours, so no webhook is allowed.
    with Stack(home, webhook_allow="none") as stack:
        api = Api(stack.url, stack.operator_token)
        history.assert_holds(history.seen(api, expected["tokens"]), expected["seen"])
        assert json.loads((home / "stamp.json").read_text()) == stamp | {"format": FORMAT}
        api.settle(START_SECONDS)
        # Mail that moved ahead of the views is no lag. Their reads are incomplete until a backfill has brought it in.
        coder = Caller(api, expected["tokens"]["coder"])
        eventually(
            lambda: coder.search("plan")["complete"] and coder.ok("GET", "/topics/plan")["complete"],
            START_SECONDS,
        )
        assert coder.found("plan")
        assert api.faults() == []
