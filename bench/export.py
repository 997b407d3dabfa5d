"""The peak memory of `postroom export` and `postroom restore`, at 200,000 old messages and at 20,000."""

import subprocess
import sys

from bench import load
from bench.report import compare_once
from tests.support.moving import Moving
from tests.support.rig import Rig
from tests.support.stack import POSTROOM, clean_env

# A child inherits its parent's peak, so each command is started by a small process that reports the child's.
_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))"""
_MEASURES = (
    "Export's peak memory",
    "The same through httpx2, as from another machine",
    "Restore's peak memory",
)


def run(folder):
    with Rig(folder) as rig:
        api = Moving(rig)
        alice, bob = api.agents("alice", "bob")
        peaks = []
        for count in (20_000, 180_000):
            for _ in range(count // 10_000):
                load.flood(api.url, [load.send(alice, bob.name) for _ in range(10_000)])
                api.move()
            peaks.append(_peaks(rig, api, folder / "export.jsonl"))
    for name, small, large in zip(_MEASURES, *peaks, strict=True):
        compare_once(f"{name}, at 200,000 messages to 20,000", large, small, "MiB", at_most=1.3)


def _peaks(rig, api, file):
    # Only an address that starts with `http://`, as written, is called without httpx2.
    urls = api.url, api.url.replace("http", "HTTP")
    exports = [_peak(rig, "export", file, url=url, operator_token=api.operator.token) for url in urls]
    journal = rig.journal("--maxmemory", "32mb")
    restore = _peak(rig, "restore", file, journal_url=journal.url, database_url=journal.database_url)
    assert int(journal.client.hget("postroom:meta", "seq")) == api.seq()
    journal.kill()
    return *exports, restore


def _peak(rig, *arguments, **settings):
    command = [sys.executable, "-c", _PEAK, *POSTROOM, *arguments]
    return int(subprocess.check_output(command, env=clean_env(**settings), cwd=rig.folder))
