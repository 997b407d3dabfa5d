"""The repositories that were connected to a home, so that two of them never share a name unawares."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

from postroom.connected import names_in
from postroom.core.config.home import Home
from postroom.core.model import names
from postroom.integrations import desk
from postroom.integrations.identity import locked, numbered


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
    if not (other := next((other for other, used in others.items() if name in used), None)):
        return None
    taken = set().union(*others.values())
    free = next(one for number in count(2) if (one := numbered(name, number)) not in taken)
    project = _free_project(repository, taken)
    return (
        f"{name} is also the agent of {str(other)!a}, so both repositories have one mailbox and one session. "
        f"For a project of its own, run `postroom connect CLIENT --as {name.partition('@')[0]} --project {project}` "
        f"in this repository. For only a name of its own, run `postroom connect CLIENT --as {free}`, or start the "
        f"client with POSTROOM_AGENT={free}."
    )


def _free_project(repository: Path, taken: set[str]) -> str:
    """The folder's name, as far as a project may have it."""
    word = re.sub(r"[^a-z0-9._]+", "-", repository.name.lower())[:50].strip("-._") or "project"
    used = {names.DEFAULT_PROJECT, *map(names.project_of, taken)}
    return next(one for one in chain([word], (f"{word}-{n}" for n in count(2))) if one not in used)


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
