"""What people and agents type, pipe and set, where it is not quite what a command expects."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

import postroom
from postroom.clients import reachability
from postroom.core.config.home import Home
from postroom.stack import home_lock
from postroom.stack.processes import Identity
from tests.support.cli import Cli
from tests.support.rig import free_port
from tests.support.stack import POSTROOM


@pytest.fixture
def ann(api):
    return api.agent("ann")


@pytest.fixture
def cli(ann):
    return Cli(url=ann.api.url, token=ann.token)


def newest(agent):
    return agent.page(full=True, limit=1)["messages"][0]


def test_text_that_is_left_out_is_warned_of_and_the_message_is_still_sent(cli, ann):
    task = ann.send("@me", kind="task")["id"]
    for arguments, piped in (
        (["send", "@me", "Subject"], b"report"),
        (["send", "@me", "Subject", "-"], b""),
        (["reply", task, "See the diff"], b"report"),
        (["task", task, "working"], b"report"),
    ):
        done = cli.run(*arguments, "--json", stdin=piped)
        assert (done.returncode, "`-`" in done.stderr, "--body-file" in done.stderr) == (0, True, True)
        assert json.loads(done.stdout) and "report" not in newest(ann)["body"]
    assert ann.page()["total"] >= 4
    refused = cli.run("reply", task, stdin=b"report")
    assert (refused.returncode, "--body-file" in refused.stderr) == (2, True)


def test_silent_input_is_never_waited_for_and_only_a_pipe_in_place_of_a_body_is_warned_of(cli):
    def warns(stdin, *body):
        command = [*POSTROOM, "send", "@me", "Subject", *body]
        return bool(
            subprocess.run(
                command, env=cli.env, stdin=stdin, capture_output=True, check=True, timeout=60
            ).stderr
        )

    ends = (*os.pipe(), *os.openpty())
    pipe, _, _, terminal = ends
    try:
        assert warns(pipe)
        assert not (warns(pipe, "A body") or warns(terminal) or warns(subprocess.DEVNULL))
    finally:
        for end in ends:
            os.close(end)


def test_body_file_is_read_as_people_save_it(cli, ann, tmp_path):
    (file := tmp_path / "report.txt").write_text("Größe\n", encoding="utf-16")
    assert cli.run("ask", "@me", "Subject", "--body-file", file, "--timeout", 0).returncode == 8
    assert newest(ann)["body"] == "Größe\n"
    file.write_text("Größe\n", encoding="latin-1")
    for wrong in ([file], [tmp_path], [file, "A body too"]):
        assert cli.run("send", "@me", "Subject", "--body-file", *wrong).returncode == 2


def test_text_may_start_with_a_dash_but_a_misspelt_option_is_never_sent(cli, ann):
    for subject, body in (("-1 from me", "- fix the parser"), ("--force is gone", "--- a/file\n+++ b/file")):
        cli.ok("send", "@me", subject, "--thread", "-t", body, "--priority=high")
        assert [newest(ann)[name] for name in ("subject", "body", "thread")] == [subject, body, "-t"]
    cli.ok("reply", newest(ann)["id"], "-one\n-two")
    for wrong in ("--priorty", "--priorty high", "--subjcet=Two words", "-kind"):
        refused = cli.run("send", "@me", "Subject", wrong)
        assert (refused.returncode, "`--`" in refused.stderr) == (2, True), wrong
    assert cli.run("send", "@me", "- a", "--thread").returncode == 2
    cli.ok("send", "--", "@me", "Subject", "--force")
    assert (ann.page()["total"], newest(ann)["body"]) == (4, "--force")


def test_deadline_is_a_span_or_utc_and_is_shown(cli, ann):
    task, west = ["send", "@me", "Subject", "--kind", "task", "--expires-at"], "PST8"
    assert "2090-01-01 01:00:00 PST" in cli.run(*task, "2090-01-01T09:00:00", TZ=west).stderr
    assert "2090-01-01T09:00:00.000Z (in " in cli.ok("read", newest(ann)["id"])
    assert not cli.run(*task, "2090-01-01T09:00:00", TZ="UTC").stderr
    assert not cli.run(*task, "1h30m", "--key", "once", TZ=west).stderr
    left = datetime.fromisoformat(newest(ann)["expires_at"]) - datetime.now(UTC)
    assert timedelta(minutes=85) < left < timedelta(minutes=90)
    assert "not as a span" in cli.run(*task, "1h30m", "--key", "once").stderr
    assert "such as 90m" in cli.run(*task, "tomorrow").stderr


def test_stack_that_runs_out_of_reach_is_not_said_to_have_stopped(tmp_path):
    home, url = Home(tmp_path), f"http://127.0.0.1:{free_port()}"
    home.stack_file.write_text(json.dumps({"url": url}))

    def error(url=url):
        with pytest.raises(postroom.TryLater) as raised:
            postroom.Client(url=url, token="any", home=tmp_path, retry_seconds=0).page()
        return raised.value

    with home_lock.hold(home):
        home_lock.Tenants().write(home)
        assert "Start it" in error().detail
        home_lock.Tenants(up=Identity.of(os.getpid())).write(home)
        done = Cli(home=tmp_path, token="any").run("send", "coder", "Subject")
        assert (done.returncode, "cannot be reached from here" in done.stderr) == (6, True)
        assert "Start it" in error(f"http://127.0.0.1:{free_port()}").detail
    assert "Start it" in error().detail and not reachability.stack_runs(home)


def test_mail_to_an_operator_who_never_came_says_how_to_register_one(quick):
    cli = Cli(url=quick.url, token=quick.agent().token)
    refused = cli.run("ask", "operator", "May I?")
    assert (refused.returncode, "agent add operator --human --overseer" in refused.stderr) == (2, True)


def test_misspelt_setting_is_warned_of_except_by_a_hook(cli, tmp_path):
    (file := tmp_path / ".env").write_text("POSTROOM_AGNET=ann\nPOSTROOM_MAX_PAGE=5\n")
    env = {"POSTROOM_ENV_FILE": str(file), "POSTROOM_API_SERVICE_HOST": "of Kubernetes"}
    done = cli.run("inbox", "--json", **env)
    assert done.stderr == "Warning: POSTROOM_AGNET is not a setting. Did you mean POSTROOM_AGENT?\n"
    assert json.loads(done.stdout)["total"] == 0
    hook = cli.run("hook", "stop", "--home", tmp_path, stdin=b"{}", **env)
    assert "AGNET" not in hook.stdout + hook.stderr
