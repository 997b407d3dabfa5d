import json
import uuid

import pytest


@pytest.fixture
def names(cli):
    made = [f"{role}-{uuid.uuid4().hex[:6]}" for role in ("ann", "ben")]
    cli.ok("agent", "add", *made)
    return made


def test_exit_code_says_what_to_do_next(cli, names, tmp_path):
    ann, ben = names
    assert cli.run("send", "nobody-at-all", "s", "--as", ann).returncode == 2
    assert cli.run("inbox", POSTROOM_TOKEN="wrong").returncode == 3
    assert cli.run("read", "../status", "--as", ann).returncode == 4
    assert cli.run("agent", "add", ben).returncode == 5
    assert "postroom up" in cli.run("inbox", "--home", tmp_path).stderr


def test_homes_tokens_go_to_no_other_server(cli, names, rig):
    other = rig.serve()
    refused = cli.run("inbox", "--as", names[0], POSTROOM_URL=other.url)
    assert "There is no token" in refused.stderr
    remote = {"POSTROOM_URL": other.url, "POSTROOM_OPERATOR_TOKEN": other.operator.token}
    cli.ok("agent", "add", names[0], **remote)
    for env in (remote, {}):
        assert json.loads(cli.ok("inbox", "--json", "--as", names[0], **env))["total"] == 0


def test_task_is_handed_over_and_finished(cli, names):
    ann, ben = names
    task = cli.json("send", ben, "Port it", "--kind", "task", "--as", ann)["id"]
    assert task in cli.ok("attach", "--stale-after", 0, "--as", ben)
    assert cli.run("task", task, "working", "--as", ben).returncode == 5
    cli.ok("mark", "resumed", task, "--as", ben)
    cli.ok("task", task, "working", "--as", ben)
    assert cli.run("wait", "--reply-to", task, "--timeout", 0.1, "--as", ann).returncode == 8
    cli.ok("task", task, "completed", "--note", "-", "--as", ben, stdin=b"Merged.")
    assert cli.json("wait", "--reply-to", task, "--as", ann)["messages"][0]["body"].endswith("Merged.")
    assert cli.json("grant", "block", ben, "--as", ann)["block"] == [ben]
    assert cli.json("revoke", "block", ben, "--as", ann) == cli.json("permissions", "--as", ann)
    assert not cli.json("retract", task, "--as", ann)["purged"]
    assert cli.json("purge", task)["purged"]
