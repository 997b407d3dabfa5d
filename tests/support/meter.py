"""Counts the work of each run of a script, so that a bound can be tested without a clock.

    with metering():                     # before the processes start; it also covers this process
        api = rig.serve()
        ...fill the journal...
        with Meter(api.journal) as meter:
            ...make a request...
    assert meter.most("attach_session").commands < 10_000

Each script is wrapped in Lua that counts, and writes a line to the log of its Redis.
"""

import contextlib
import dataclasses
import functools
import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from postroom.core.journal import linker
from postroom.core.journal.script import Script

_HERE = Path(__file__).parent
_LINE = re.compile(rb"metered (\w+) (\d+) (\d+) (\d+)")


class Work(NamedTuple):
    commands: int
    # The values in the commands' replies, and in the keys that a command goes through whole.
    items: int
    # Of the commands' arguments and replies, of the JSON decoded, and of the script's own reply.
    bytes: int


class Meter:
    """The runs of scripts, on one Redis of a rig, within a `with` block."""

    def __init__(self, journal):
        self._log = journal.log_file
        self.runs = []

    def __enter__(self):
        self._start = self._log.stat().st_size
        return self

    def __exit__(self, *_):
        with self._log.open("rb") as log:
            log.seek(self._start)
            found = _LINE.findall(log.read())
        self.runs = [(name.decode(), Work(*map(int, counts))) for name, *counts in found]

    def of(self, *scripts):
        """The work of each run of these scripts, or of any."""
        found = [work for name, work in self.runs if not scripts or name in scripts]
        assert found, f"No metered run of {scripts or 'any script'}"
        return found

    def most(self, *scripts):
        """The highest of each count, in any one run."""
        return Work(*map(max, zip(*self.of(*scripts), strict=True)))


@functools.cache
def _wrapped(path):
    linked = linker.link(path)
    shebang, script = linked.source.split("\n", 1)
    # The counting takes no line of its own, so that errors still name the right one.
    counting = re.sub(r"--.*", "", (_HERE / "metering/count.lua").read_text()).replace("\n", " ")
    source = f"{shebang}\n{counting} return metered('{Path(path).stem}', function() {script}\nend)"
    return dataclasses.replace(linked, source=source, sha=hashlib.sha1(source.encode()).hexdigest())


def patch():
    return mock.patch.object(Script, "linked", property(lambda script: _wrapped(script.path)))


@contextlib.contextmanager
def metering():
    """Meters the scripts of this process, and of the processes that start meanwhile."""
    path = os.pathsep.join([str(_HERE / "metering"), str(_HERE.parent.parent)])
    with patch(), mock.patch.dict(os.environ, PYTHONPATH=path):
        yield
