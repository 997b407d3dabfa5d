import json
import shutil

import pytest

from postroom import exports
from postroom.core.backup import replay
from postroom.core.config.settings import Settings
from postroom.core.journal.blocking import Journal
from tests.support import history
from tests.support.api import Caller, refusal
from tests.support.cli import Cli
from tests.support.paths import FIXTURES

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
        Cli(journal_url=journal.url).ok("restore", folder / "export.jsonl")
    else:
        journal = rig.journal(folder=shutil.copytree(folder / "journal", tmp_path / "journal"))
    api, expected = rig.serve(journal), json.loads((folder / "expected.json").read_text())
    history.assert_holds(history.seen(api, expected["tokens"]), expected["seen"])
    tester = Caller(api, expected["tokens"]["tester"])
    assert tester.move(tester.page(kind="task")["messages"][0], "completed")["state"] == "completed"
