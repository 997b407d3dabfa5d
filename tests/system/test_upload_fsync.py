"""An acknowledged upload survives a power cut. With SQLite's sync turned off, the same check must fail."""

import os
import re
import sys

import psutil
import pytest

from postroom.core.config import database_urls
from tests.support import programs
from tests.support.attachments import download, sql, upload
from tests.support.rig import SYNCING, Process
from tests.support.stack import eventually
from tests.support.syncs import needs_strace, strace, synced_lengths

pytestmark = needs_strace

_PRODUCER = "import runpy; runpy.run_module('producer')"
_WITHOUT_SYNC = (
    "from postroom.core.database import engines; engines._SQLITE_PRAGMAS += ('synchronous = OFF',); "
)


@pytest.mark.parametrize("durable", [True, False])
def test_every_acknowledged_upload_survives_a_power_cut(rig, durable):
    journal_trace, trace = rig.folder / "journal.trace", rig.folder / "database.trace"
    api = rig.serve(rig.redis(*SYNCING, wrapper=strace(journal_trace)))
    alice, file = api.agent(), database_urls.file_of(api.database_url).resolve()
    api.process.kill()
    # With no log left, all that is in the next one has been traced.
    assert sql(api.database_url, "PRAGMA wal_checkpoint(TRUNCATE)") == [(0, 0, 0)]
    tracing = [programs.strace(), "-f", "--seccomp-bpf", "-s0", "-o", trace, "-P", f"{file}-wal"]
    program = _PRODUCER if durable else _WITHOUT_SYNC + _PRODUCER
    command = [*tracing, "-e", "trace=pwrite64,fsync,fdatasync", sys.executable, "-c", program]
    traced = rig.own(Process(command, rig.folder, api.process.env))
    eventually(api.ready, 60)
    # They take less than the log holds before a checkpoint, so it only grows.
    acknowledged = [(upload(alice, content := os.urandom(size)), content) for size in (1, 600_000, 5000)]

    for process in traced, api.journal:
        psutil.Process(process.popen.pid).children()[0].kill()
        process.exit_code()
    os.truncate(f"{file}-wal", _synced_length(trace))
    os.remove(f"{file}-shm")  # noqa: PTH107
    for path, length in synced_lengths(journal_trace).items():
        os.truncate(path, length)

    alice.api = rig.serve(rig.redis(*SYNCING, folder=api.journal.folder))
    sent = alice.try_send("@me", attachments=[stored["id"] for stored, _ in acknowledged])
    assert sent.status_code == (201 if durable else 404), sent.text
    for stored, content in acknowledged if durable else ():
        assert download(alice, sent.json(), stored).content == content


def _synced_length(trace):
    written = synced = 0
    for line in trace.read_text().splitlines():
        if write := re.search(r"pwrite64\(\d+, .*, (\d+), (\d+)[) ]", line):
            written = max(written, int(write[1]) + int(write[2]))
        elif re.search(r"sync.*\) += 0$", line):
            synced = written
    assert written > 600_000
    return synced
