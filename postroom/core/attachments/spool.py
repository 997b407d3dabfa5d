"""Holding an upload while it arrives, so that a slow sender keeps no lock or connection of the database."""

import asyncio
import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from postroom.core.attachments.files import CHUNK_BYTES
from postroom.core.config import database_urls
from postroom.core.errors import TryLater


class Spool:
    """A file with no name, of which nothing is left once it is closed or its process has died."""

    def __init__(self, database_url: str) -> None:
        # Beside SQLite's file where there is one, since the system's folder may be small, or in memory.
        beside = database_urls.file_of(database_url)
        with _translated():
            self._file = tempfile.TemporaryFile(dir=beside and beside.parent)  # noqa: SIM115
        self._digest = hashlib.sha256()
        self._parts: list[bytes] = []
        self._written = self.size = 0

    async def add(self, part: bytes) -> None:
        self._parts.append(part)
        self.size += len(part)
        if self.size - self._written >= CHUNK_BYTES or len(self._parts) >= 4096:
            await asyncio.to_thread(self._write)

    async def finish(self) -> str:
        """Gives the SHA-256. After this, `read` gives the bytes from the first."""
        await asyncio.to_thread(self._rewind)
        return self._digest.hexdigest()

    def read(self, size: int) -> bytes:
        return self._file.read(size)

    async def close(self) -> None:
        # Freeing a large file's pages takes milliseconds.
        with suppress(OSError):
            await asyncio.to_thread(self._file.close)

    def _write(self) -> None:
        parts, self._parts, self._written = self._parts, [], self.size
        with _translated():
            for part in parts:
                self._digest.update(part)
                self._file.write(part)

    def _rewind(self) -> None:
        self._write()
        with _translated():
            self._file.seek(0)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TryLater(
            f"The producer cannot hold the upload in a temporary file ({error.strerror}). Nothing was stored. "
            "Try again once its disk has room.",
            code="disk_full",
            status=507,
        ) from error
