import gc
import io
import json
import re
import shutil

import pytest

from postroom import exports
from postroom.clients.blocking import Operator
from postroom.clients.short_lived import ShortLivedOperator
from postroom.core.backup import replay
from postroom.core.config.settings import Settings
from postroom.core.errors import TryLater
from postroom.core.journal import events
from postroom.core.journal.blocking import Journal
from tests.support import history
from tests.support.api import Caller, refusal
from tests.support.cli import Cli
from tests.support.imports import note
from tests.support.meter import Meter, metering
from tests.support.paths import FIXTURES, ROOT

FORMATS = sorted(FIXTURES.glob("format-*"))
EXPORT = FORMATS[0] / "export.jsonl"


DAMAGE = {
    "cut in a line": lambda lines: [*lines[:9], lines[9][:40]],
    "cut after a line": lambda lines: lines[:-1],
    "a line gone": lambda lines: lines[:5] + lines[6:],
    "the last event gone": lambda lines: lines[:-2] + lines[-1:],
    "text changed": lambda lines: [line.replace("Line one", "Line One") for line in lines],
    "event changed": lambda lines: [line.replace("tester", "Tester") for line in lines],
    "doubled": lambda lines: lines + lines,
    "empty": lambda lines: [],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_export_is_refused_before_anything_is_written(tmp_path, damage):
    (tmp_path / "bad").write_text("\n".join(DAMAGE[damage](EXPORT.read_text().splitlines())))
    done = Cli().run("restore", tmp_path / "bad", "--home", tmp_path / "home")
    assert done.returncode == 2
    assert "export" in done.stderr
    assert not (tmp_path / "home").exists()


def test_restore_that_was_cut_off_serves_nothing_until_it_is_finished(quick, tmp_path):
    def cut_off(entries):
        yield from entries
        raise KeyboardInterrupt

    with EXPORT.open("rb") as file, pytest.raises(KeyboardInterrupt):
        reader = exports.Reader(file)
        entries = list(reader)
        replay.restore(Journal.open(Settings(journal_url=quick.journal.url)), cut_off(entries), reader.sha256)
    assert refusal(quick.operator.request("GET", "/agents")) == (503, "restoring")
    (tmp_path / "windows").write_bytes(
        b"\xef\xbb\xbf" + EXPORT.read_bytes().replace(b"\n", b"\r\n") + b"\r\n"
    )
    Cli(journal_url=quick.journal.url).ok("restore", tmp_path / "windows")
    assert quick.seq() == len(entries)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("source", ["export", "journal"])
def test_what_a_released_version_stored_opens_whole(rig, tmp_path, folder, source):
    """These files are never changed. A new format adds a folder, with tools/fixture.py."""
    if source == "export":
        journal = rig.journal()
        Cli(journal_url=journal.url, database_url=journal.database_url).ok("restore", folder / "export.jsonl")
    else:
        journal = rig.journal(folder=shutil.copytree(folder / "journal", tmp_path / "journal"))
        history.copy_database(folder, journal.folder)
    api, expected = rig.serve(journal), json.loads((folder / "expected.json").read_text())
    history.assert_holds(history.seen(api, expected["tokens"]), expected["seen"])
    tester = Caller(api, expected["tokens"]["tester"])
    assert tester.move(tester.page(kind="task")["messages"][-1], "completed")["state"] == "completed"


def test_event_with_an_unknown_part_is_refused_before_anything_is_written(tmp_path):
    with EXPORT.open("rb") as file:
        *entries, last = exports.Reader(file)
    event = json.dumps(json.loads(last["event"]) | {"hologram": {}})
    with (tmp_path / "newer").open("wb") as file:
        exports.write(file, [*entries, last | {"event": event, "sum": events.checksum(event)}])
    done = Cli().run("restore", tmp_path / "newer", "--home", tmp_path / "home")
    assert done.returncode and f"Event {last['seq']} of this export has the part 'hologram'" in done.stderr
    assert not (tmp_path / "home").exists()


def test_restore_knows_just_the_parts_that_a_replay_applies():
    core = ROOT / "postroom/core"
    lua = "".join(
        path.read_text() for path in (core / "journal/lib/commit.lua", *core.glob("*/lib/apply.lua"))
    )
    assert set(re.findall(r"\bevent\.(\w+)", lua)) - events.ENVELOPE == events.PARTS


def in_cycles(action):
    """How many objects an action leaves that only the garbage collector can free."""
    gc.collect()
    gc.disable()
    try:
        action()
        return gc.collect()
    finally:
        gc.enable()


def test_import_and_restore_take_bounded_steps_within_the_memory_limit_and_keep_no_garbage(rig):
    names = [f"agent-{n}" for n in range(500)]
    broadcasts = [note(f"All {n}", to="*", id=str(n), kind="task") for n in range(3)]
    replies = [note(f"Reply {n}", name, "alice", in_reply_to="0") for n, name in enumerate(names[:20])]
    large = [note(f"Large {n}", to="alice", body="x" * 200_000) for n in range(10)]
    with metering():
        api = rig.serve()
        operator = Operator(url=api.url, token=api.operator.token)
        with Meter(api.journal) as first:
            answer = operator.import_records([broadcasts[0] | {"audience": names}])
        assert answer["registered"] == [*names[:400], "alice", *names[400:]]
        *registering, one = first.of("import_records")
        assert len(registering) == 2 and max(work.commands for work in registering) < one.commands / 4
        with Meter(api.journal) as rest:
            for batch in (broadcasts[1:], replies, broadcasts, large):
                operator.import_records(batch)
        assert rest.most().commands <= one.commands and rest.most().bytes <= one.bytes
        assert in_cycles(lambda: operator.import_records(large)) == 0

        for client in (operator, ShortLivedOperator(url=api.url, token=api.operator.token)):
            file = io.BytesIO()
            assert in_cycles(lambda: exports.write(file, client.journal_entries())) == 0  # noqa: B023

        reader, target = exports.Reader(file), rig.journal()
        assert in_cycles(lambda: sum(1 for _ in reader)) == 0
        journal = Journal.open(Settings(journal_url=target.url), create=True)
        target.client.config_set(
            "maxmemory", limit := target.client.info("memory")["used_memory"] + 2_000_000
        )
        with Meter(target) as restore:
            with pytest.raises(TryLater, match="does not fit"):
                replay.restore(journal, reader, reader.sha256)
            assert target.client.info("memory")["used_memory"] < limit
            target.client.config_set("maxmemory", 0)
            assert in_cycles(lambda: replay.restore(journal, reader, reader.sha256)) < 100
    assert restore.most().commands <= one.commands * 1.2 and restore.most().bytes <= one.bytes * 1.2
    assert target.client.xrange("postroom:journal") == api.journal.client.xrange("postroom:journal")

    redis = api.journal.client
    redis.config_set("maxmemory", limit := int(redis.info("memory")["used_memory"] / 0.88))
    with pytest.raises(TryLater, match="journal uses"):
        operator.import_records([note(to="*", audience=[f"new-{n}" for n in range(20_000)])])
    assert redis.info("memory")["used_memory"] < limit
