"""The repositories that were connected to a home, so that two of them never share a name unawares.

A repository is any folder in which `connect` was run, whether or not git knows it.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from postroom.home import Home
from postroom.integrations import desk
from postroom.integrations.dialects import DIALECTS
from postroom.integrations.identity import locked

_NAME = re.compile(rb"--as\W+([a-z0-9][\w.-]*)")


def containing(folder: Path) -> Path | None:
    """The nearest folder, from this one up, whose settings name an agent."""
    return next((one for one in (folder, *folder.parents) if names_in(one)), None)


def meant(folder: Path) -> Path:
    """The connected folder that a command in this one is about. That is never outside its git repository."""
    root = next((one for one in (folder, *folder.parents) if (one / ".git").exists()), None)
    found = containing(folder)
    return found if found and (not root or found.is_relative_to(root)) else folder


def names_in(repository: Path) -> set[str]:
    texts = [_text(repository / file) for dialect in DIALECTS.values() for file in dialect.files]
    return {name.decode() for text in texts if b"postroom" in text for name in _NAME.findall(text)}


def mentions_postroom(file: Path) -> bool:
    return b"postroom" in _text(file)


def _text(file: Path) -> bytes:
    """Enough to find ASCII words in, whichever Unicode encoding it has."""
    try:
        return file.read_bytes().replace(b"\0", b"")
    except OSError:
        return b""


def records(home: Home) -> dict[str, Any]:
    """By folder, what `connect` noted there."""
    return {folder: noted for folder, noted in desk.read(_file(home)).items() if isinstance(noted, dict)}


@contextmanager
def changing(home: Home) -> Iterator[dict[str, Any]]:
    with locked(_file(home).parent):
        yield (found := records(home))
        desk.write(_file(home), found)


def sharing(home: Home, repository: Path, name: str) -> str | None:
    """A warning, if another repository has this name too."""
    others = {other: names_in(other) for other in map(Path, records(home)) if other != repository}
    if not (other := next((other for other, names in others.items() if name in names), None)):
        return None
    taken = set().union(*others.values())
    free = next(f"{name}-{number}" for number in count(2) if f"{name}-{number}" not in taken)
    return (
        f"{name} is also the agent of {str(other)!a}, so both repositories have one mailbox and one session. "
        f"For a name of its own, run `postroom connect CLIENT --as {free}` in this repository, or start the client "
        f"with POSTROOM_AGENT={free}."
    )


def unasked_sharing(home: Home, repository: Path | None, name: str | None) -> str | None:
    """The same for a repository that has settings without a `connect`, as a new worktree does."""
    if not repository or not name or str(repository) in records(home) or name not in names_in(repository):
        return None
    if warning := sharing(home, repository, name):
        return f"Postroom: {warning}"
    # It was moved, or was connected by a release that kept no record.
    with changing(home) as found:
        found.setdefault(str(repository), {})
    return None


def _file(home: Home) -> Path:
    # Named before a project was a namespace of agents.
    return home.path / "hooks" / "projects.json"
