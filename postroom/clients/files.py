"""The local side of attachments: opening a file to upload, and making a new one for a download."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO

from postroom.core.errors import InvalidRequest, SetupError

FilePath = str | os.PathLike[str]

# Most file systems take 255, and a number may have to be added.
_NAME_BYTES = 200
_SUFFIX_BYTES = 20


def expanded(path: FilePath) -> Path:
    """A shell leaves the ~ of --attach=~/notes as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for an unknown user)


def open_regular(path: FilePath, *, folder: int | None = None) -> IO[bytes]:
    """Only a regular file has a size, and can be read again for a retry. In an open `folder`, no link is followed."""
    # Without O_NONBLOCK, opening a pipe would wait for its writer.
    flags = os.O_RDONLY | os.O_NONBLOCK | (0 if folder is None else os.O_NOFOLLOW)
    try:
        descriptor = os.open(path, flags, dir_fd=folder)
    except (OSError, ValueError) as error:
        raise InvalidRequest(f"Cannot attach {os.fspath(path)[:300]!r}: {reason(error)}.") from None
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise InvalidRequest(
            f"Cannot attach {os.fspath(path)[:300]!r}: it is not a regular file. Pack a folder, or save a pipe, first."
        )
    return os.fdopen(descriptor, "rb")


def reason(error: OSError | ValueError) -> str:
    return getattr(error, "strerror", None) or "no file can have that name"


def safe_name(name: str) -> str:
    """A sender's name for a file, as one that is visible, stays in its folder and is no option or shell syntax."""
    last = next((part for part in reversed(re.split(r"[/\\]", name)) if part.strip(". ")), "attachment")
    # Letters of any script stay, with their marks.
    kept = "".join(char if char.isprintable() else "_" for char in last.strip().rstrip(". "))
    kept = re.sub(r"""^[.~-]|[<>:"'|?*`$;&]""", "_", kept)
    stem, suffix = _split(kept)
    return stem.encode()[: _NAME_BYTES - len(suffix.encode())].decode(errors="ignore") + suffix


def numbered(name: str) -> Iterator[str]:
    """`a.txt`, `a-2.txt`, and so on."""
    stem, suffix = _split(name)
    yield name
    yield from (f"{stem}-{number}{suffix}" for number in count(2))


def _split(name: str) -> tuple[str, str]:
    found = re.fullmatch(r"(.+?)((?:\.tar)?\.\w+)", name)
    return (found[1], found[2]) if found and len(found[2].encode()) <= _SUFFIX_BYTES else (name, "")


@contextmanager
def opened_folder(path: Path) -> Iterator[int]:
    """It is made, if it is missing."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except (OSError, ValueError) as error:
        raise InvalidRequest(f"Cannot save in {str(path)[:300]!r}: {reason(error)}. Give a folder.") from None
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def staging() -> Iterator[IO[bytes]]:
    """A file with no name, so that even a download that is killed leaves nothing behind."""
    import tempfile

    try:
        with tempfile.TemporaryFile() as file:
            yield file
    except OSError as error:
        raise SetupError(f"Cannot save the attachment: {reason(error)}.") from error


def write_new(content: IO[bytes], folder: int, names: Iterable[str]) -> str:
    """Copy it under the first of these names that nothing has, not even a broken link. Gives that name."""
    import shutil

    for name in names:
        try:
            descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        except FileExistsError:
            continue
        try:
            with os.fdopen(descriptor, "wb") as file:
                content.seek(0)
                shutil.copyfileobj(content, file)
        except BaseException:
            with suppress(OSError):
                os.unlink(name, dir_fd=folder)
            raise
        return name
    raise InvalidRequest("That file exists, and is never overwritten. Choose another name.")
