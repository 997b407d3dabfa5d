"""A whole stack that comes back, from an export or after a kill."""

from tests.support import history
from tests.support.api import Api, Caller
from tests.support.cli import Cli
from tests.support.neo import Neo
from tests.support.stack import START_SECONDS, Stack, eventually


def test_restored_home_has_the_same_mail_and_wakes_nobody(rig, receiver, tmp_path):
    source, file, home = rig.serve(webhook_allow="loopback"), tmp_path / "mail.jsonl", tmp_path / "home"
    tokens = history.play(source, receiver.url)
    Cli(url=source.url, operator_token=source.operator.token).ok("export", file)
    assert file.stat().st_mode & 0o777 == 0o600
    assert "sk-1" not in file.read_text()
    assert Cli().json("restore", file, "--home", home) == {"events": source.seq()}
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
