"""Joins a script with the files that it includes, into the one text that Redis runs."""

import functools
import hashlib
import re
from dataclasses import dataclass
from importlib import resources

from postroom.core.journal.formats import FORMAT

# Ends every script. It checks the journal and the token, runs the script's own lines, and encodes the reply.
RUNNER = "journal/lib/run.lua"

INCLUDE = re.compile(r"^-- @include (\S+)$", re.MULTILINE)
_PLACE = re.compile(r"@?user_script:(\d+)")
# With allow-oom a full journal still serves reads and marks. `check_room` is what refuses new mail.
_OPENING = f"#!lua flags=allow-oom\nlocal FORMAT = {FORMAT}\n"


@dataclass(frozen=True, slots=True)
class Linked:
    source: str
    sha: str
    # Each file's path, and the number of lines in `source` before it.
    offsets: tuple[tuple[str, int], ...]

    def locate(self, error: str) -> str:
        """Redis's error, with each line of the joined text replaced by its file and its line there."""
        return _PLACE.sub(lambda found: self._place(int(found[1])), error)

    def _place(self, line: int) -> str:
        path, offset = next((file for file in reversed(self.offsets) if file[1] < line), self.offsets[0])
        return f"{path}:{line - offset}"


@functools.cache
def read(path: str) -> str:
    """A Lua file, by its path under `postroom/core`."""
    return resources.files("postroom.core").joinpath(path).read_text("utf-8")


def includes(path: str) -> list[str]:
    return INCLUDE.findall(read(path))


def libraries(path: str) -> list[str]:
    """Every file that a script needs, each once and after those that it includes."""
    ordered: dict[str, None] = {}

    def visit(library: str, through: tuple[str, ...]) -> None:
        if library in through:
            raise ValueError(f"These files include each other: {' -> '.join((*through, library))}")
        if library not in ordered:
            for included in includes(library):
                visit(included, (*through, library))
            ordered[library] = None

    for library in (*includes(RUNNER), *includes(path)):
        visit(library, (path,))
    return list(ordered)


def link(path: str) -> Linked:
    source, offsets = _OPENING, []
    for file in (*libraries(path), path, RUNNER):
        offsets.append((file, source.count("\n")))
        source += f"local function operation() {read(file)}\nend\n" if file == path else f"{read(file)}\n"
    return Linked(source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest(), tuple(offsets))
