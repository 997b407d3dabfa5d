"""The git repository around the working folder, as far as reservations need it."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from postroom.core.errors import InvalidRequest, SetupError
from postroom.core.reservations import overlap, patterns
from postroom.core.reservations.responses import Reservation


def from_root(typed: Sequence[str]) -> list[str]:
    """Each argument as a pattern from the root. Outside a repository they stay as they were typed."""
    with suppress(SetupError):
        root = Path(_git("rev-parse", "--show-toplevel").removesuffix("\n")).resolve()
        return [_from(root, one) for one in typed]
    return list(typed)


def staged_files() -> list[str]:
    """From the root. A renamed file is there under both names."""
    names = _git("-c", "diff.relative=false", "diff", "--cached", "--name-only", "--no-renames", "-z")
    return names.split("\0")[:-1]


def held_by_others(
    files: Sequence[str], reservations: Sequence[Reservation]
) -> Iterator[tuple[str, Reservation]]:
    """Each file with each other agent's reservation of it, unless the caller shares that."""
    for file in files:
        covering = [one for one in reservations if _covers(one, file)]
        sharing = any(one["mine"] for one in covering)
        yield from ((file, one) for one in covering if not (one["mine"] or (sharing and one["shared"])))


def _covers(reservation: Reservation, file: str) -> bool:
    # The first test is there for its speed: a regular expression with many stars can take minutes to fail.
    exact = patterns.literal(file)
    return any(overlap.conflict(one, exact) and patterns.matches(one, file) for one in reservation["paths"])


def _from(root: Path, typed: str) -> str:
    exists = os.path.lexists(typed)
    top, _, rest = typed.removeprefix("/").partition("/")
    not_from_root = bool(rest) and not os.path.lexists(root / top)
    only_here = not_from_root and not typed.startswith("/") and os.path.lexists(top)
    if not (exists or only_here or typed.startswith(("./", "../", f"{root}/"))):
        return typed
    # The last name is not resolved, since git tracks a link and not what it points to.
    path = Path(os.path.normpath(Path.cwd() / typed))
    path = path.parent.resolve() / path.name
    if not path.is_relative_to(root):
        if typed.startswith("/") and not not_from_root:
            return typed
        raise InvalidRequest(f"The path {typed!r} leaves the repository's root, {root}.")
    if exists:
        return patterns.spelled(patterns.literal(str(path.relative_to(root))))
    folder = Path.cwd() if path.is_relative_to(Path.cwd()) else root
    return patterns.spelled(f"{patterns.literal(str(folder.relative_to(root)))}/{path.relative_to(folder)}")


def _git(*arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise SetupError(f"Cannot run git: {error.strerror}.") from error
    if done.returncode:
        raise SetupError("Git cannot read a repository here. `git status` says why.")
    return os.fsdecode(done.stdout)
