"""The commands that a client's settings run: how they are written, and how they are known again."""

import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from postroom.integrations.dialects import Dialect
from postroom.integrations.identity import Identity

# Found without PATH. -P keeps the repository off Python's path, where its own modules would shadow ours.
PROGRAM = (sys.executable, "-P", "-m", "postroom")
_OPTIONS = ("--as", "--home", "--url", "--client", "--result-chars")
_FLAGS = ("--calm", "--ask-for-watcher")


class Commands(NamedTuple):
    dialect: Dialect
    identity: Identity

    def options(self) -> list[str]:
        name, home, url = self.identity
        given = {"--client": self.dialect.name, "--as": name, "--home": home, "--url": url}
        return [word for option, value in given.items() if value for word in (option, value)]

    def server(self, result_chars: str) -> list[str]:
        return [*PROGRAM, "mcp", *self.options(), "--result-chars", result_chars]

    def hook(self, event: str, *flags: str) -> str:
        return shlex.join([*PROGRAM, "hook", event, *self.options(), *flags])


class Written(NamedTuple):
    """A command that runs Postroom's proxy or one of its hooks and nothing else, from any installation."""

    program: Sequence[str]
    # "mcp", or a hook's event.
    does: str
    options: dict[str, str]


def recognise(command: object) -> Written | None:
    """From a shell's line or a list of words."""
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError:
        return None
    if not isinstance(words, list) or not words:
        return None
    words = [str(word) for word in words]
    # No process can be given such a word.
    if re.search("[\0\ud800-\udfff]", "".join(words)):
        return None
    length = len(PROGRAM) if words[1:4] == list(PROGRAM[1:]) else int(PurePath(words[0]).name == "postroom")
    match words[length:] if length else None:
        case ["mcp" as does, *rest] | ["hook", does, *rest]:
            rest = [word for word in rest if word not in _FLAGS]
            if all(option in _OPTIONS for option in rest[::2]):
                return Written(words[:length], does, dict(zip(rest[::2], rest[1::2], strict=False)))
    return None
