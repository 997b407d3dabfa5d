"""Which of a name's runners on this machine has a message. Only a task can be claimed at the server."""

import fcntl
from typing import IO


class Turns:
    """A turn is a lock on the byte at the message's seq, so it ends with its process. With no file there are none."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self._file = file
        # A process is never refused a lock that it holds itself.
        self._taken: set[int] = set()

    def take(self, seq: int) -> bool:
        if seq in self._taken:
            return False
        try:
            self._lock(seq, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return False
        self._taken.add(seq)
        return True

    def end(self, seq: int) -> None:
        self._taken.discard(seq)
        self._lock(seq, fcntl.LOCK_UN)

    def _lock(self, seq: int, operation: int) -> None:
        if self._file:
            fcntl.lockf(self._file, operation, 1, seq)
