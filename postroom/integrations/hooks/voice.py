"""A hook's one answer, and its deadline. Whatever goes wrong, it ends soon and holds its client up no further."""

import json
import sys
import threading
from collections.abc import Callable

from postroom.core.errors import PostroomError, Unconfirmed
from postroom.integrations.dialects import Output

_DEADLINE_SECONDS = 1.7
_STALLED = PostroomError(
    "It did not answer in time. `postroom status` says why, and `postroom up` starts it."
)


class Voice:
    """Standard output, for one JSON object: the work's or the deadline's, whichever comes first."""

    def __init__(self) -> None:
        self._taken = threading.Lock()

    def say(self, output: Output) -> None:
        """Raises OSError unless all of it was written."""
        if sys.stdout is None or not self._taken.acquire(blocking=False):
            raise OSError("Standard output is closed")
        write_whole(sys.stdout.fileno(), json.dumps(output))

    def attempt(self, work: Callable[[], None]) -> PostroomError | None:
        """What went wrong. On a thread, since a name lookup or a lock obeys no timeout."""
        problems: list[PostroomError] = []

        def guarded() -> None:
            try:
                work()
            except Unconfirmed:
                problems.append(_STALLED)
            except PostroomError as error:
                problems.append(error)
            except Exception as error:
                detail = f"{type(error).__name__}: {error}. Check the hook's --home, URL and token."
                problems.append(PostroomError(detail))

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        thread.join(_DEADLINE_SECONDS)
        if self._taken.locked():
            # It has spoken, and only its bookmark is left to save.
            thread.join(_DEADLINE_SECONDS)
        return _STALLED if thread.is_alive() else next(iter(problems), None)


def write_whole(descriptor: int, line: str) -> None:
    # A buffer of its own: what stayed in sys.stdout's would fail again at exit, and change the exit code.
    with open(descriptor, "w", encoding="utf-8", errors="replace", closefd=False) as stream:
        stream.write(line + "\n")
