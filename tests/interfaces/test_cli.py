import json
import re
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


def test_send_imports_only_what_it_needs(cli, names):
    done = cli.run("send", names[1], "Subject", "Body", "--as", names[0], PYTHONVERBOSE="1")
    loaded = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))
    assert done.returncode == 0 and "postroom.cli.sending" in loaded
    heavy = {"httpx2", "pydantic", "redis", "asyncio", "rich", "typing_extensions", "difflib", "dotenv"}
    other_commands = {f"postroom.cli.{name}" for name in ("stack", "services", "mail", "agents", "work")}
    assert not loaded & (heavy | other_commands)
    assert not [name for name in loaded if name.endswith(".responses")]


def test_lists_show_the_seq_and_what_is_important_and_can_be_narrowed(cli, names):
    ann, ben = names
    task = cli.json("send", ben, "Port it", "--kind", "task", "--as", ann)
    urgent = cli.json("send", ben, "Stop", "--priority", "urgent", "--as", ann)
    for narrowed in (
        ["inbox", "--priority", "urgent", "--since", "1h"],
        ["wait", "--important"],
        ["wait", "--min-priority", "high"],
    ):
        listed = cli.ok(*narrowed, "--as", ben)
        assert listed.split()[:3] == [urgent["id"], "seq", str(urgent["seq"])]
        assert "important" in listed and task["id"] not in listed
    listed = cli.ok("inbox", "--task-state", "submitted", "--as", ben)
    assert task["id"] in listed and "important" not in listed
    assert cli.ok("inbox", "--until", "1h", "--as", ben) == "No mail.\n"


def test_long_body_is_read_in_parts_by_its_seq(cli, names):
    me = ("--as", names[0])
    seq = cli.json("send", "@me", "Long", "abcdefghij", *me)["seq"]
    first = cli.ok("read", seq, "--body-limit", 6, *me)
    assert "\nabcdef\n\n[Characters 1 to 6 of 10 shown. To read on: --body-offset 6 --body-limit 6]" in first
    assert "No characters of 10 shown" in cli.ok("read", seq, "--body-offset", 1000, *me)
    last = cli.ok("read", seq, "--body-offset", 6, "--body-limit", 6, *me)
    assert "unread" in last and "\nghij\n\n[Characters 7 to 10 of 10 shown. That is the end.]" in last
    whole = cli.ok("read", seq, *me)
    assert "unread" not in whole and whole.endswith("\nabcdefghij\n")


def test_report_tells_idle_from_gone_and_of_crossing_mail(cli, names, api):
    ann, ben = names
    api.agent().send(ann, thread="the plan")
    absent = api.agent("absent").name
    assert cli.run("wait", "--passive", "--timeout", 0.01, "--as", ben).returncode == 8
    report = cli.ok("send", f"{ben},{absent}", "Plan", "--thread", "the plan", "--as", ann)
    assert f"Idle, and connected: {ben}\nAway, and will find it on return: {absent}\n" in report
    assert "1 unread in this thread" in report and "--thread 'the plan'" in report
    assert [
        line for line in cli.ok("agent", "list").splitlines() if ben in line and "idle, connected" in line
    ]
