"""Which files a model may attach, and where it may save. Mail can steer a model, and the proxy is in no sandbox."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from postroom import connected
from postroom.clients import files
from postroom.core.config.home import Home
from postroom.core.errors import InvalidRequest, NotAllowed

# A new file in any of these may be run, by git or by a client.
_SETTINGS = {".git", "opencode.json", "opencode.jsonc"} | {
    Path(file).parts[0] for named in connected.FILES.values() for file in named
}


class Fence:
    def __init__(self, repository: Path | None, home: str | None) -> None:
        if not repository:
            raise NotAllowed("Paths work only in a repository in which `postroom connect` was run.")
        self._root = repository.resolve()
        if self._root == self._root.parent or _is_within(files.expanded("~"), self._root):
            raise NotAllowed(
                f"{self._root} was connected, and holds all of the user's files, so no path is taken. "
                "Run `postroom connect` in a repository."
            )
        self._homes = {Home.find(home).path, Home.find().path}

    def open(self, typed: str) -> IO[bytes]:
        path = self.checked(typed, saving=False)
        place, name = (path, ".") if path == self._root else (path.parent, path.name)
        try:
            with self.folder(place, make=False) as folder:
                return files.open_regular(name, folder=folder)
        except OSError as error:
            raise InvalidRequest(f"Cannot attach {typed[:300]!r}: {files.reason(error)}.") from None

    def target(self, typed: str) -> tuple[Path, bool]:
        """Where to save, and whether that is a folder."""
        path = self.checked(typed, saving=True)
        is_folder = typed.endswith("/") or os.path.isdir(path)  # noqa: PTH112 (Path's raises for a long name)
        if not is_folder and os.path.lexists(files.expanded(typed)):
            raise InvalidRequest(f"{typed[:300]!r} exists, and is never overwritten. Choose another name.")
        return path, is_folder

    def checked(self, typed: str, *, saving: bool) -> Path:
        """The path with its links resolved. Raises if it is out of bounds."""
        try:
            given = Path.cwd() / files.expanded(typed)
            path = Path(os.path.realpath(given))
        except (OSError, ValueError) as error:
            raise InvalidRequest(f"Cannot use {typed[:300]!r}: {files.reason(error)}.") from None
        if why := self._objection(given, path, saving=saving):
            raise NotAllowed(f"Cannot {'save to' if saving else 'attach'} {typed[:300]!r}: {why}.")
        return path

    @contextmanager
    def folder(self, path: Path, *, make: bool) -> Iterator[int]:
        """Opens a checked path one name at a time, so that a link made since the check is not followed."""
        descriptor = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in path.relative_to(self._root).parts:
                if make:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=descriptor)
                inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
                os.close(descriptor)
                descriptor = inner
            yield descriptor
        finally:
            os.close(descriptor)

    def _objection(self, given: Path, path: Path, *, saving: bool) -> str | None:
        if not path.is_relative_to(self._root):
            return f"it leads out of the repository, {self._root}"
        if any(_is_within(path, home) for home in self._homes):
            return "it is in Postroom's home"
        names = {name.casefold() for name in self._names_for(given, path)}
        if any(name == ".env" or name.startswith(".env.") for name in names):
            return "a .env file holds secrets"
        if saving and names & _SETTINGS:
            return "it is among git's or a coding client's settings"
        return None

    def _names_for(self, given: Path, path: Path) -> Iterator[str]:
        """The names on the way, as given and as resolved, and those of the root's links that lead there too."""
        yield from path.relative_to(self._root).parts
        yield from given.relative_to(self._root).parts if given.is_relative_to(self._root) else [given.name]
        for link in filter(Path.is_symlink, self._root.iterdir()):
            if path.is_relative_to(os.path.realpath(link)):
                yield link.name


def _is_within(path: Path, folder: Path) -> bool:
    """By identity, since on some systems one folder has several spellings."""
    for one in (resolved := Path(os.path.realpath(path)), *resolved.parents):
        with suppress(OSError):
            if one.samefile(folder):
                return True
    return resolved.is_relative_to(os.path.realpath(folder))
