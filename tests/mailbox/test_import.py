import functools
import json
import os
import pty
import re
import shutil
import subprocess

from postroom.importing import sources
from tests.support.api import Caller, ids, refusal
from tests.support.cli import Cli
from tests.support.imports import SAMPLE, TEAMS, imported, lines, mail, note, put_amq
from tests.support.stack import POSTROOM


def cli_of(api):
    return Cli(url=api.url, operator_token=api.operator.token, home=api.process.folder / "home")


def login(api, name):
    return Caller(api, api.operator.ok("POST", f"/agents/{name}/token")["token"], name)


def standings(agent):
    return {subject: (m["state"], m["freshness"]) for subject, m in mail(agent).items()}


def remarks(found):
    return {one["place"]: one["detail"] for one in found}


def test_history_keeps_its_senders_times_threads_and_replies_and_is_never_doubled(quick):
    cli = cli_of(quick)
    counts, registered, last = cli.ok("import", SAMPLE).splitlines()
    assert counts == "5 imported, 0 already here, 0 refused."
    assert "alice, bob, carol" in registered and "`postroom agent token NAME`" in registered
    assert "starts by itself" in last

    alice, bob, carol = (login(quick, name) for name in ("alice", "bob", "carol"))
    answer, question, plan = mail(alice, thread="release").values()
    assert [(m["from"], m["sent_at"], m["in_reply_to"]) for m in (plan, question, answer)] == [
        ("alice", "2025-03-03T08:00:00.250Z", None),
        ("alice", "2025-03-04T09:15:00.000Z", plan["id"]),
        ("bob", "2025-03-04T09:30:00.000Z", question["id"]),
    ]
    assert (plan["priority"], answer["body"]) == ("high", "Use 8700.\nThe café's proxy blocks the rest.")
    assert standings(alice) == {"Re: Which port?": ("unread", "history")}
    assert standings(carol) == {"Release plan": ("read", "history"), "Which port?": ("read", "stale")}
    assert standings(bob) == {
        "Release plan": ("read", "history"),
        "Which port?": ("done", "history"),
        "Write the notes": ("done", "history"),
        "Tag the release": ("unread", "stale"),
    }
    finished, task = mail(bob)["Write the notes"], mail(bob)["Tag the release"]
    assert finished["task"] == {"state": "completed", "assignee": "bob", "attempts": 0, "result": None}
    assert ids(carol.attach()["awaiting"]) == [task["id"]]
    assert refusal(bob.try_move(task, "working")) == (409, "stale_undecided")
    bob.mark(task, "resumed")
    assert bob.move(task, "working")["assignee"] == "bob"

    seq = quick.seq()
    again = cli.json("import", SAMPLE)
    assert (again["imported"], again["duplicates"], again["registered"], quick.seq()) == (0, 5, [], seq)
    assert again["next"] == last
    # A later version must derive the same id and fingerprint, or it would double this history.
    assert (plan["id"], sources.read(SAMPLE).entries["1"].record.fingerprint()) == (
        "MESSAGE:176c29ef-385d-5e4e-bbf2-e811a60bcc23",
        "55796e1d2a34007aaccdec20",
    )


def test_records_are_one_message_only_if_they_agree(quick):
    cli = cli_of(quick)
    same, twin = note("One", id=1), note("Twin")
    first = imported(cli, same, same, note("Rival", id="1"), twin, twin, code=1)
    assert (first["imported"], first["duplicates"]) == (3, 1)
    assert "also that of line 1" in remarks(first["refused"])["line 3"]

    second = imported(cli, note("Other", id=1), twin, twin, twin, note("Later", in_reply_to=1), code=1)
    assert (second["imported"], second["duplicates"]) == (2, 2)
    assert "--source" in remarks(second["refused"])["line 1"]

    imported(cli, note("Other", id=1), note("Its reply", in_reply_to=1), options=("--source", "second"))
    bob = login(quick, "bob")
    found = mail(bob)
    assert (bob.page()["total"], "Rival" in found) == (7, False)
    assert found["Later"]["in_reply_to"] == found["Later"]["thread"] == found["One"]["id"]
    assert found["Its reply"]["in_reply_to"] == found["Other"]["id"]


def test_each_bad_record_is_named_and_the_rest_go_on(quick):
    bad = {
        '{"from": "alice", "to"': "not JSON",
        "[1]": "not a JSON object",
        '{"from": "alice", "from": "bob"}': "twice",
        '{"from": "alice", "subject": "", "body": ""}': "`to`",
        '{"from": "alice", "to": "bob", "subject": "", "text": "Lost"}': "'text'",
        # Python 3.14 goes as deep as its stack allows.
        '{"a":' + "[" * 1_000_000: "nested too deeply",
        json.dumps(note(sender="postroom")): "reserved",
        json.dumps(note(sender="\x1b[2J")): "not a name",
        json.dumps(note(sent_at="03/04/2025")): "2025-03-04T",
        json.dumps(note(sent_at=20250304)): "2025-03-04T",
        json.dumps(note(state={"carol": "read"})): "not in `to`",
        json.dumps(note(body="\ud800")): "`body`",
        json.dumps(note("s" * 301, sender="ghost")): "POSTROOM_MAX_SUBJECT_CHARS",
        json.dumps(note(body="b" * 300_000)): "POSTROOM_MAX_BODY_BYTES",
        json.dumps(note(body="b" * 3_000_000)): "POSTROOM_MAX_REQUEST_BYTES",
    }
    good = [
        note("Orphan", in_reply_to="gone\x1b[2J\nRefused line 99: x", **{"odd\x1b[2J": 1}),
        note("Hen", id="hen", in_reply_to="egg"),
        note("Egg", id="egg", in_reply_to="hen"),
    ]
    legacy = json.dumps(note("Café"), ensure_ascii=False).encode("cp1252")
    done = cli_of(quick).run("import", "-", stdin=lines(*bad, *good) + legacy)
    printed = done.stdout.splitlines()
    for number, cause in enumerate(bad.values(), 1):
        assert printed[number - 1].startswith(f"Refused line {number}: ") and cause in printed[number - 1]
    assert printed[15].startswith("Refused line 19: It is not UTF-8")
    assert [line.split(":")[0] for line in printed[16:19]] == [
        "Note on line 16",
        "Note on line 18",
        "Fields left out",
    ]
    assert (done.returncode, printed[19]) == (1, "3 imported, 0 already here, 16 refused.")
    assert "\x1b" not in done.stdout
    found = mail(login(quick, "bob"))
    assert {subject: m["in_reply_to"] for subject, m in found.items()} == {
        "Orphan": None,
        "Egg": None,
        "Hen": found["Egg"]["id"],
    }
    assert [agent["name"] for agent in quick.operator.ok("GET", "/agents")["agents"]] == ["alice", "bob"]


def test_operator_alone_imports_past_blocks_and_rates_in_requests_that_fit(rig):
    api = rig.serve(sends_per_minute=1, reply_policy="invite", max_request_bytes="8KiB")
    alice, bob, _ = map(api.register, ("alice", "bob", "gone"))
    bob.grant("block", alice)
    api.operator.ok("POST", "/agents/gone/disable")
    assert refusal(alice.request("POST", "/import", {"records": [note()]})) == (403, "operator_required")

    # A chain deeper than Python's stack, with every reply before its parent.
    chain = [note(f"Link {n}", id=n, in_reply_to=n - 1 if n else None) for n in reversed(range(1100))]
    records = (
        note("All", to="*", kind="task", state={"bob": "done"}),
        note("Dropped", to="gone", kind="task"),
        *chain,
        note("Late", to="carol"),
    )
    done = cli_of(api).run("import", "-", "--json", stdin=lines(*records))
    receipt, progress = json.loads(done.stdout), done.stderr.splitlines()
    assert progress[:3] == [f"Reading records: {count} of 1103" for count in (500, 1000, 1103)]
    assert (done.returncode, len(progress), progress[-1]) == (0, 6, "Importing messages: 1103 of 1103")
    assert (receipt["imported"], receipt["missing_parents"], receipt["registered"]) == (1103, [], ["carol"])
    assert bob.page(thread=bob.page()["messages"][0]["thread"])["total"] == 1100
    assert standings(login(api, "carol")) == {"All": ("unread", "history"), "Late": ("unread", "history")}
    tasks = {subject: m["task"]["state"] for subject, m in mail(alice, box="outbox", kind="task").items()}
    assert tasks == {"All": "completed", "Dropped": "rejected"}


def test_full_journal_stops_the_import_with_its_mend_and_it_then_goes_on(quick):
    redis, cli = quick.journal.client, cli_of(quick)
    records = [note(f"Part {n}", body="x" * 50_000) for n in range(120)]
    redis.config_set("maxmemory", redis.info("memory")["used_memory"] + 4_000_000)
    done = cli.run("import", "-", "--json", stdin=lines(*records))
    assert done.returncode == 6 and "POSTROOM_JOURNAL_MAX_MEMORY" in done.stderr
    bob, receipt = login(quick, "bob"), json.loads(done.stdout)
    assert 0 < receipt["imported"] == bob.page()["total"] == 120 - receipt["remaining"] < 120
    assert [job["kind"] for job in quick.operator.ok("GET", "/jobs")["jobs"]] == ["backfill"]

    redis.config_set("maxmemory", 0)
    assert imported(cli, *records)["duplicates"] == receipt["imported"]
    assert bob.page()["total"] == 120


def test_amq_copies_become_one_message_with_each_recipients_state(quick, tmp_path):
    root = tmp_path / "amq"
    put = functools.partial(put_amq, root)
    ask = note("Review", to=["bob", "carol"], kind="review_request", labels=["parser"], priority="urgent")
    put("z", "alice/outbox/sent bob/inbox/cur carol/inbox/new", **ask | {"body": "Above\n---\nBelow\n"})
    put("b", "alice/inbox/new", **note("Fine", "bob", ["alice"], kind="review_response", refs=["z"]))
    put("a", "bob/inbox/cur", **note("Do it", to=["bob"], kind="todo", refs=["z", "b"]))
    put("c", "alice/outbox/sent", **{"from": "alice"}, to=["bob"], kind="status", reply_to="z")
    put("d", "bob/inbox/tmp bob/dlq/new", **note("Skipped"))
    (root / "agents/bob/inbox/cur/cut.md").write_text('---json\n{"id": "cut"')

    cli = cli_of(quick)
    done = cli.run("import", root, "--json")
    receipt = json.loads(done.stdout)
    assert (done.returncode, receipt["imported"], receipt["duplicates"]) == (1, 4, 0)
    assert list(remarks(receipt["refused"])) == ["agents/bob/inbox/cur/cut.md"]
    bob = login(quick, "bob")
    assert standings(login(quick, "carol")) == {"Review": ("unread", "stale")}
    assert standings(bob) == {
        "Review": ("done", "history"),
        "Do it": ("read", "stale"),
        "": ("unread", "history"),
    }
    found = mail(bob, thread="p2p/a__b")
    assert {subject: (m["kind"], m["in_reply_to"]) for subject, m in found.items()} == {
        "Review": ("question", None),
        "Fine": ("answer", found["Review"]["id"]),
        "Do it": ("task", found["Fine"]["id"]),
        "": ("note", None),
    }
    review = [found["Review"][field] for field in ("body", "sent_at", "concepts", "priority")]
    assert review == ["Above\n---\nBelow\n", "2025-03-04T09:15:00.123Z", ["parser"], "urgent"]

    (root / "agents/bob/inbox/cur/cut.md").unlink()
    (root / "agents/carol/inbox/new").rename(root / "agents/carol/inbox/cur")
    assert cli.json("import", root)["duplicates"] == 4
    wrong = cli.run("import", root / "agents")
    assert wrong.returncode == 2 and "the folder that holds `agents`" in wrong.stderr

    # The first release took a reply to a `todo` for a task, and what it stored is still the same message.
    reply = note("Re: Do it", "bob", ["alice"], kind="todo", refs=["z", "b", "a"])
    put("e", "alice/inbox/new", **reply)
    record = sources.read(root).entries["e"].record.model_dump(mode="json", by_alias=True)
    assert record["kind"] == "answer"
    quick.operator.ok("POST", "/import", {"records": [record | {"kind": "task"}]})
    assert cli.json("import", root)["duplicates"] == 5


def test_team_is_imported_again_after_its_inboxes_have_changed(quick, tmp_path):
    cli, teams = cli_of(quick), shutil.copytree(TEAMS, tmp_path / "teams")
    inbox = teams / "harbour/inboxes/team-lead.json"
    assert cli.json("import", inbox)["imported"] == 2
    assert standings(login(quick, "team-lead")) == {
        "Parser review": ("read", "history"),
        "Idle notification": ("unread", "history"),
    }

    _, idle = json.loads(inbox.read_text("utf-8"))
    inbox.write_text(json.dumps([idle | {"read": True}, idle | {"timestamp": "2026-02-10T10:00:00.000Z"}]))
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "rb", buffering=0) as screen, os.fdopen(theirs, "wb") as terminal:
        command = [*POSTROOM, "import", teams, "--json"]
        done = subprocess.run(command, env=cli.env, stdout=subprocess.PIPE, stderr=terminal, timeout=60)
        os.set_blocking(ours, False)
        assert re.search(rb"Importing messages +\[#+\] +100%", screen.readall())
    receipt = json.loads(done.stdout)
    assert (done.returncode, receipt["imported"], receipt["duplicates"]) == (0, 3, 1)

    inbox.write_text("[]")
    (teams / "harbour/inboxes/Code-Reviewer.json").unlink()
    done = cli.run("import", teams)
    assert (done.returncode, done.stdout) == (0, "0 imported, 0 already here, 0 refused.\n")
    assert done.stderr == f"Warning: Found no mail. Looked in {inbox.parent}/*.json.\n"


def test_refused_record_writes_nothing_and_brings_no_agent_into_a_broadcast(quick):
    alone = note(sender="hermit", to="*", audience=["hermit"])
    (result,) = quick.operator.ok("POST", "/import", {"records": [alone]})["results"]
    assert (result["status"], quick.seq()) == ("refused", 0)

    quick.operator.ok("POST", "/import", {"records": [note(id="taken")]})
    refused = note("s" * 301, to="ghost"), note(sender="rival", id="taken"), note(sender="José")
    receipt = imported(cli_of(quick), note("All", to="*"), *refused, note(to="carol"), code=1)
    assert (receipt["imported"], len(receipt["refused"]), receipt["registered"]) == (2, 3, ["carol"])
    assert "a to z" in remarks(receipt["refused"])["line 4"]
    assert "All" in mail(login(quick, "carol"))
