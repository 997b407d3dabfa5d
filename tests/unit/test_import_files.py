"""Reading a file of history, as people and programs save one."""

import json

import pytest

from postroom.importing import sources
from tests.support.imports import SAMPLE, lines, note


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
