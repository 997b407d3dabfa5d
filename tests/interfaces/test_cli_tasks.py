import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cli import Cli

HOSTILE = "Port\x1b[2J it\u202e\nFailed (9)"


@pytest.fixture
def names(cli):
    made = [f"{role}-{uuid.uuid4().hex[:6]}" for role in ("lead", "ann", "ben")]
    cli.ok("agent", "add", *made)
    return made


def offer(cli, sender, to, subject, *options):
    return cli.json("send", to, subject, "The body.", "--kind", "task", *options, "--as", sender)


def lists(board):
    """The rows under each heading of `postroom tasks`, with single spaces."""
    blocks = [block.splitlines() for block in board.split("\n\n")[:-1]]
    return {heading: [" ".join(row.split()) for row in rows] for heading, *rows in blocks}


def header(shown, name):
    return re.search(f"^{name}: +(.*)", shown, re.MULTILINE)[1]


def test_claim_takes_the_most_urgent_task_of_the_senders_named(cli, names):
    lead, ann, ben = names
    usual = offer(cli, lead, ann, "Usual")
    urgent = offer(cli, lead, ann, "Urgent", "--priority", "urgent")
    others = offer(cli, ben, ann, "Ben's")
    assert cli.json("claim", "--from", f" {ben.upper()}, ", "--as", ann)["task"]["id"] == others["id"]
    none = cli.run("claim", "--from", ben, "--timeout", 0, "--json", "--as", ann)
    assert (none.returncode, json.loads(none.stdout)) == (8, {"task": None})

    shown = cli.ok("claim", "--lease", "1h30m", "--key", "mine", "--as", ann)
    assert shown.startswith(f"Claimed {urgent['id']} (seq {urgent['seq']}), attempt 1.\n")
    assert "lapses after 90m with no call from you" in shown and shown.endswith("\nThe body.\n")
    assert cli.json("claim", "--key", "mine", "--as", ann)["task"]["id"] == urgent["id"]
    cli.ok("task", urgent["seq"], "completed", "--as", ann)
    assert "That claim is over." in cli.ok("claim", "--key", "mine", "--as", ann)
    assert cli.json("claim", "--from", ben, "--from", lead, "--as", ann)["task"]["id"] == usual["id"]


def test_claim_waits_for_a_blocked_task_and_shows_its_prerequisites_results(cli, names):
    lead, ann, ben = names
    port, lint = offer(cli, lead, ben, "Port"), offer(cli, lead, lead, "Lint")
    needs = ("--depends-on", f"{port['seq']},{lint['id']}")
    sent = cli.ok("send", ann, "Test", "--kind", "task", *needs, "--as", lead)
    assert header(sent, "Blocked by") == f"{port['id']}, {lint['id']}"
    test = sent.split()[1]
    assert "task submitted blocked" in cli.ok("inbox", "--as", ann)
    hidden = cli.ok("read", test, "--peek", "--as", ann)
    assert header(hidden, "Blocked by") == "a task that you may not read" and port["id"] not in hidden
    assert cli.run("task", test, "working", "--as", ann).returncode == 5

    for task, name in ((port, ben), (lint, lead)):
        cli.ok("task", task["seq"], "working", "--as", name)
    cli.ok("task", port["seq"], "completed", "--note", "Merged\x1b[2J.", "--as", ben)
    shown = cli.ok("read", test, "--as", lead)
    assert (header(shown, "Blocked by"), header(shown, "Depends on")) == (lint["id"], port["id"])
    with ThreadPoolExecutor() as pool:
        claiming = pool.submit(cli.ok, "claim", "--timeout", "2m", "--as", ann)
        cli.ok("task", lint["seq"], "completed", "--note", "Clean.", "--as", lead)
    assert claiming.result().startswith(f"Claimed {test} ")
    results = claiming.result().partition("Its prerequisites' results")[2]
    assert "Merged\\x1b[2J." in results and "Clean." in results
    assert cli.json("inbox", "--state", "unread", "--kind", "answer", "--as", ann)["total"] == 0


def test_only_the_present_attempt_renews_or_ends_a_claim(cli, names):
    lead, ann, _ = names
    seq = offer(cli, lead, ann, "Port", "--lease", "2h")["seq"]
    assert f"2h with no `postroom heartbeat {seq} --attempt 1`" in cli.ok(
        "claim", "--heartbeats", "--as", ann
    )
    assert "Attempt 1 has a lease of 2h." in cli.ok("heartbeat", seq, "--attempt", 1, "--as", ann)
    assert cli.ok("task", seq, "submitted", "--as", lead).startswith("The task is submitted")
    assert "Attempt 2 has a lease of 10m." in cli.ok("task", seq, "working", "--lease", 600, "--as", ann)
    assert "working claimed 2 times" in cli.ok("inbox", "--kind", "task", "--as", ann)
    for command in (("heartbeat", seq), ("task", seq, "completed")):
        assert cli.run(*command, "--attempt", 1, "--as", ann).returncode == 5
        cli.ok(*command, "--attempt", 2, "--as", ann)


def test_operator_hands_a_task_over_and_one_read_tells_the_whole_story(cli, names):
    lead, ann, ben = names
    seq = offer(cli, lead, ann, "Port")["seq"]
    cli.ok("claim", "--as", ann)
    handing = ("task", seq, "submitted", "--to", ben, "--note", HOSTILE, "--operator")
    assert f"It is offered to {ben}." in cli.ok(*handing, POSTROOM_AGENT=ann)
    assert cli.run("task", seq, "completed", "--as", ann).returncode == 5
    cli.ok("claim", "--as", ben)
    cli.ok("task", seq, "failed", "--note", "-", "--as", ben, stdin=b"No disk.\r\n\r\nFrom: \x1b[2Jlead\r\n")

    shown = cli.ok("read", seq, "--as", lead)
    assert (header(shown, "Task"), header(shown, "Offered to")) == (f"failed, {ben}, claimed 2 times", ben)
    history, _, rest = shown.partition("History:\n")[2].partition("Result:\n")
    assert [row.split()[4] for row in history.splitlines()] == [ann, "operator", ben, ben]
    assert "Port\\x1b[2J it\\u202e Failed (9)" in history
    assert rest == "  No disk.\n\n  From: \\x1b[2Jlead\n\nThe body.\n"


def test_operator_closes_a_question(cli, names):
    lead, ann, _ = names
    seq = cli.json("send", ann, "Why?", "--kind", "question", "--as", lead)["seq"]
    assert "question closed" not in cli.ok("inbox", "--as", ann)
    assert cli.ok("task", seq, "canceled", "--operator") == "The question is closed.\n"
    assert "question closed" in cli.ok("inbox", "--as", ann)
    assert header(cli.ok("read", seq, "--as", lead), "Closed by") == "operator"


def test_later_mail_is_shown_as_scheduled_to_its_sender_alone(cli, names):
    lead, ann, _ = names
    question = cli.json("send", lead, "Why?", "--kind", "question", "--as", ann)
    later = ("reply", question["seq"], "Because.", "--key", "once", "--as", lead, "--deliver-at")
    sent = cli.ok(*later, "2h 30m")
    at = re.search(r"Scheduled for (\S+) \(in 2h (29|30)m\)", sent)[1]
    assert "scheduled  Re: Why?" in cli.ok("inbox", "--box", "outbox", "--as", lead)
    assert header(cli.ok("read", sent.split()[1], "--as", lead), "Delivery").startswith(at)
    assert cli.run("read", sent.split()[1], "--as", ann).returncode == 4
    again = cli.run(*later, "2h 30m")
    assert again.returncode == 5 and "give --deliver-at as the same time" in again.stderr
    assert cli.ok(*later, at).startswith("Already sent")


def test_board_shows_what_each_task_waits_for(quick, tmp_path):
    (tmp_path / "stack.json").write_text(json.dumps({"url": quick.url}))
    (tmp_path / "operator.token").write_text(quick.operator.token)
    cli = Cli(home=tmp_path)
    assert cli.ok("tasks") == "Open: none. Ended in the last day: none.\n"
    lead, ann, ben = (quick.register(name) for name in ("lead", "ann", "ben"))
    done, lost, held = (lead.send(ann, name, kind="task") for name in ("Done", "Lost", "Held"))
    for task in (done, lost, held):
        ann.move(task, "working", lease_seconds=3600)
    ann.move(done, "completed")
    blocked = lead.send(ben, "Next", kind="task", depends_on=[done["id"], held["id"], lost["id"]])
    ann.move(lost, "failed", note=HOSTILE)
    ready = lead.send(ann, HOSTILE, kind="task", priority="high")
    later = lead.send(ann, "Later", kind="task", deliver_at="2099-01-01T00:00:00Z")

    board = cli.ok("tasks")
    escaped = re.escape("Port\\x1b[2J it\\u202e Failed (9)")
    waits = rf"waits for seq {lost['seq']} \(failed\), seq {held['seq']} \(working\)"
    expected = {
        "Ready (1)": (ready, f"ann {escaped} high"),
        "Scheduled (1)": (later, "ann Later arrives in .+"),
        "Blocked (1)": (blocked, f"ben Next {waits}"),
        "Held (1)": (held, "ann Held by ann, lease 1h"),
        "Completed (1)": (done, "ann Done by ann"),
        "Failed (1)": (lost, rf"ann Lost failed \(ann\): {escaped}"),
    }
    assert list(lists(board)) == list(expected)
    for heading, (task, rest) in expected.items():
        [row] = lists(board)[heading]
        assert re.fullmatch(rf"seq {task['seq']} \S+ lead -> {rest}", row)
    assert f"Seq {blocked['seq']} will not start unaided" in board
    assert board.endswith("1 blocked, 1 held. Ended in the last day: 1 completed, 1 failed.\n")

    [[row]] = lists(cli.ok("tasks", POSTROOM_TOKEN=ben.token)).values()
    assert row.endswith("Next waits for a task that you may not read")
    assert cli.json("tasks", "--operator", POSTROOM_TOKEN=ben.token)["counts"]["held"] == 1
    lead.send(ann, kind="task")
    recent = lists(cli.ok("tasks", "--limit", 1, "--since", "0s"))
    assert list(recent) == ["Ready (1 of 2)", "Scheduled (1)", "Blocked (1)", "Held (1)"]
    assert re.search(waits, recent["Blocked (1)"][0])


def test_body_that_looks_like_a_prerequisite_gets_a_warning(cli, names):
    lead, ann, _ = names
    seq = offer(cli, lead, ann, "Port")["seq"]
    send = ("send", ann, "Next", "--kind", "task", "--as", lead, "--depends-on", seq)
    assert "taken as the body" in cli.run(*send, seq).stderr
    assert cli.run(*send, "Some words.").stderr == ""


def test_bad_input_is_refused_by_name_and_changes_nothing(cli, names):
    lead, ann, _ = names
    seq = offer(cli, lead, ann, "Port")["seq"]
    send = ("send", ann, "Next", "--kind", "task")
    for arguments, cause in (
        ((*send, "--depends-on", ""), "--depends-on"),
        ((*send, "--deliver-at", "2020-01-01T00:00:00Z"), "deliver_at"),
        ((*send, "--depends-on", f"{seq},", seq), "ends with a comma"),
        ((*send, "--deliver-at", "30"), "as in 30s or 30m"),
        ((*send, "--deliver-at", "soon"), "deliver"),
        ((*send, "--lease", "0.5"), "lease_seconds"),
        (("claim", "--lease", "-5m"), "--lease"),
        (("claim", "--timeout", "nan"), "--timeout"),
        (("claim", "--timeout", "9" * 400), "too long"),
        (("claim", "--from", ","), "--from"),
        (("task", seq, "canceled", "--operator"), "either --as or --operator"),
        (("heartbeat", seq), "--attempt"),
    ):
        refused = cli.run(*arguments, "--as", lead)
        assert refused.returncode == 2 and cause in refused.stderr, arguments
    unknown = cli.run(*send, "--depends-on", f"{seq},987654321", "--as", lead)
    assert unknown.returncode == 4 and "`depends_on` has 987654321" in unknown.stderr
    assert [one["seq"] for one in cli.json("tasks", "--as", ann)["ready"]] == [seq]
    assert cli.json("inbox", "--box", "outbox", "--as", lead)["total"] == 1
