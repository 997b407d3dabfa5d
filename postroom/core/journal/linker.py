"""Joins a script with the files that it includes, into the one text that Redis runs."""

import functools
import hashlib
import re
from dataclasses import dataclass
from importlib import resources

from postroom.core.journal.formats import FORMAT

# Ends every script. It checks the journal and the token, runs the script's own lines, and encodes the reply.
RUNNER = "journal/lib/run.lua"
_BASE = "journal/lib/base.lua"

INCLUDE = re.compile(r"^-- @include (\S+)$", re.MULTILINE)
# From the margin to the margin, with only indented lines between.
_FUNCTION = re.compile(r"^(local function \w+\([^()\n]*\)\n(?: .*\n|\n)*end)$", re.MULTILINE)
_DECLARATION = re.compile(
    r"^local (?:function (?P<function>\w+)|(?P<variables>\w+(?:, \w+)*)(?P<valued> =)?)", re.MULTILINE
)
_COMMENT_LINE = re.compile(r"^ *--.*", re.MULTILINE)
_WORD = re.compile(r"\w+")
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
    texts = {file: read(file) for file in (*libraries(path), path, RUNNER)}
    texts[path] = f"local function operation() {texts[path]}\nend"
    # From the last file to the first, since each can name only those before it.
    named = set[str]()
    for file in reversed(texts):
        shared = frozenset(named)
        texts[file] = _without_unused_functions(texts[file], named)
        if file not in (RUNNER, path, _BASE, *includes(_BASE)):
            texts[file] = _keeping_its_own_names(texts[file], shared)
    # To make a function that uses `call` or `key`, Lua would search past every name declared since.
    # From inside another function it finds them at once, which saves a send 3% of its time in Redis.
    texts[_BASE] += "\nreturn (function()"
    texts[RUNNER] += "\nend)()"
    source, offsets = _OPENING, []
    for file, text in texts.items():
        offsets.append((file, source.count("\n")))
        source += f"{text}\n"
    return Linked(source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest(), tuple(offsets))


def _without_unused_functions(text: str, named: set[str]) -> str:
    """Redis makes each function anew at every call. One that nothing after it names gives way to blank lines.

    `named` has the words of the later files, and gains those of what is kept.
    """
    pieces = _FUNCTION.split(text)
    for place, piece in reversed(list(enumerate(pieces))):
        words = _WORD.findall(_COMMENT_LINE.sub("", piece))
        # Every other piece is a function, and its name follows the words `local function`.
        if place % 2 and words[2] not in named:
            pieces[place] = "\n" * piece.count("\n")
        else:
            named.update(words)
    return "".join(pieces)


def _keeping_its_own_names(text: str, shared: frozenset[str]) -> str:
    """Lua allows 200 names at a time. So a library is a block, with only its shared names declared outside."""
    outside: list[str] = []

    def declare(found: re.Match[str]) -> str:
        names = _WORD.findall(found["function"] or found["variables"])
        if shared.isdisjoint(names):
            return found[0]
        outside.extend(names)
        return found[0].removeprefix("local ") if found["function"] or found["valued"] else ""

    text = _DECLARATION.sub(declare, text)
    return f"local {', '.join(outside)} do {text}end" if outside else f"do {text}end"
