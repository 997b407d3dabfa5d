"""Reading a file of history, as people and programs save one."""

import json
import shutil

import pytest

from postroom.core.errors import InvalidRequest
from postroom.importing import sources
from tests.support.imports import SAMPLE, TEAMS, lines, note, put_amq


def read(tmp_path, data):
    (path := tmp_path / "history").write_bytes(data)
    history = sources.read(path)
    assert history.refused == []
    return [entry.record for entry in history.in_order()]


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-no-bom": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "joined": lambda text: text.replace("\n", "\n\ufeff").encode(),
    "fenced": lambda text: f"```json\n# Mail\n{text}```".encode(),
    "last-comma": lambda text: text.replace("}\n", ",},\n").encode(),
    "array": lambda text: json.dumps(objects(text), indent=2).encode(),
    "fenced-array": lambda text: f"// Mail\n```json\n{json.dumps(objects(text), indent=2)}\n```".encode(),
    "indented": lambda text: "\n".join(json.dumps(one, indent=2) for one in objects(text)).encode(),
    "other-keys": lambda text: text.replace("sent_at", "sentAt").replace('"from"', '"From"').encode(),
    "data-frame": lambda text: text.replace('to": "2"', 'to": 2.0, "thread": NaN').encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_file_is_read_the_same_however_it_was_saved(tmp_path, way):
    assert read(tmp_path, SAVED[way](SAMPLE.read_text("utf-8"))) == read(tmp_path, SAMPLE.read_bytes())


def test_values_are_read_as_they_were_meant(tmp_path):
    moments = [1741079700, "1741079700000", 1741079700 * 10**9, "2025-03-04 09:15", "2025/03/04 09:15:00 UTC"]
    moments += ["Tue, 04 Mar 2025 10:15:00 +0100", "2025-03-04t04:15:00.000000000-05:00"]
    records = read(tmp_path, lines(*(note(sent_at=moment) for moment in moments)))
    assert [record.sent_at.timestamp() for record in records] == [1741079700] * len(moments)

    typed = '{"id": 12345678901234567890123, "from": "@Alice", "to": "Bob; carol", "subject": 1.10, "body": "a\u2028b"}'
    (record,) = read(tmp_path, typed.encode())
    assert (record.id, record.sender, record.to) == ("12345678901234567890123", "alice", ["bob", "carol"])
    assert (record.subject, record.body) == ("1.10", "a\u2028b")


def test_broken_object_of_an_array_is_named_by_its_line(tmp_path):
    text = json.dumps([note("One"), note("Two"), note("Three")], indent=2).replace('"Two"', "Two")
    (path := tmp_path / "history.json").write_text(text)
    history = sources.read(path)
    assert [entry.record.subject for entry in history.in_order()] == ["One", "Three"]
    assert [remark.place for remark in history.refused] == ["line 8"]


def records_of(path):
    history = sources.read(path)
    assert history.refused == []
    return [entry.record for entry in history.in_order()]


def test_team_is_the_same_mail_from_whatever_path_it_is_read(tmp_path):
    records = records_of(TEAMS)
    assert [(one.sender, *one.to, one.subject, one.state["*"]) for one in records] == [
        ("team-lead", "code-reviewer", "Task assignment: Review the parser", "read"),
        ("team-lead", "code-reviewer", "Start with the tests.", "unread"),
        ("code-reviewer", "team-lead", "Parser review", "read"),
        ("code-reviewer", "team-lead", "Idle notification", "unread"),
    ]
    assert records[2].body == "The café's parser drops the last line.\n\nSee src/parse.py."
    # A later version must derive the same ids, or it would double this history.
    assert [one.id.split(":")[1][:8] for one in records] == ["c155c464", "de0a228d", "2bab354a", "21d667b6"]

    inboxes = shutil.copytree(TEAMS, tmp_path / ".claude/teams") / "harbour/inboxes"
    (tmp_path / ".claude/agents").mkdir()
    (inboxes / "team-lead.json.lock").mkdir()
    for path in (
        inboxes,
        inboxes.parent,
        tmp_path / ".claude",
        tmp_path,
        shutil.copytree(inboxes, tmp_path / "copy"),
    ):
        assert records_of(path) == records
    text = (inboxes / "team-lead.json").read_text("utf-8")
    for saved in (
        text.encode("utf-8-sig"),
        text.replace("\n", "\r\n\r\n").encode("utf-16"),
        json.dumps(json.loads(text)).encode(),
    ):
        (path := tmp_path / "Team-Lead.JSON").write_bytes(saved)
        assert records_of(path) == records[2:]


def test_what_is_wrong_in_an_inbox_is_named_and_the_rest_is_read(tmp_path):
    good = {"from": "ann", "text": "x" * 500, "summary": " ", "read": "TRUE"}
    (inboxes := tmp_path / "inboxes").mkdir()
    bad = good | {"read": "perhaps"}, good | {"text": ["x"]}, good | {"from": "Zoë"}
    (inboxes / "bob.json").write_bytes(b"[\n" + lines(*bad, good, good) + b'{"from": "ann", "te')
    for name in ("bob (1).json", "bob.json.old"):
        (inboxes / name).write_text(json.dumps([good]))
    history = sources.read(tmp_path)
    assert [entry.record.subject for entry in history.in_order()] == ["x" * 119 + "…"] * 2
    causes = {
        " (1).json": "Rename",
        **{
            f".json line {n}": cause
            for n, cause in ((2, "`read`"), (3, "`text`"), (4, "a to z"), (7, "not JSON"))
        },
    }
    assert [remark.place for remark in history.refused] == [f"inboxes/bob{place}" for place in causes]
    assert all(cause in remark.detail for cause, remark in zip(causes.values(), history.refused, strict=True))
    with pytest.raises(InvalidRequest, match="recipient from its name"):
        sources.read(inboxes / "bob.json.old")


def test_amq_sessions_are_read_together_and_only_a_real_todo_is_a_task(tmp_path):
    def todo(session, name, sender, to, *refs, subject="Re: Work", kind="todo"):
        fields = note(subject, sender, [to], kind=kind, refs=refs)
        put_amq(tmp_path / ".agent-mail/collab", name, f"{sender}/outbox/sent", **fields)
        put_amq(tmp_path / ".agent-mail" / session, name, f"{to}/inbox/cur", **fields)

    with pytest.raises(
        InvalidRequest, match=r"Found no mail in .* Looked there for .*\.agent-mail/\*/agents"
    ):
        sources.read(tmp_path)
    todo("auth", "work", "ann", "bob", subject="Work")
    todo("collab", "done", "bob", "ann", "work")
    todo("auth", "thanks", "ann", "bob", "work", "done")
    todo("auth", "more", "ann", "bob", "work", subject="Also this")
    todo("auth", "next", "ann", "bob", "work", "done", subject="A new job")
    todo("auth", "retitled", "bob", "ann", "work", subject="Finished")
    todo("auth", "passed-on", "bob", "cy", "work")
    todo("collab", "asked", "cy", "ann", kind="question")
    todo("collab", "assigned", "ann", "cy", "asked")
    todo("collab", "orphan", "bob", "ann", "gone")
    records = records_of(tmp_path / ".agent-mail")
    assert {one.id for one in records if one.kind == "task"} == {
        "work",
        "more",
        "next",
        "passed-on",
        "assigned",
    }
    assert {one.id for one in records if one.kind == "answer"} == {"done", "thanks", "retitled", "orphan"}
    assert all(one.state == {one.to[0]: "read"} for one in records)
    assert records_of(tmp_path) == records
