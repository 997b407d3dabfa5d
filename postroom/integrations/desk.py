"""What the hooks and the proxy keep about one agent, in a folder of the home."""

import fcntl
import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from postroom.core.config.home import Home, write_private
from postroom.integrations.identity import Identity, Login, locked

RUNNER_SUFFIX = ".runner"
_KEPT_SECONDS = 30 * 24 * 3600


class Desk:
    """It goes by the agent's token, so that no seq is carried over to another journal."""

    def __init__(self, identity: Identity, login: Login | None = None) -> None:
        self.login = login or identity.login()
        self.folder = Home.find(identity.home).path / "hooks" / _digest(self.login.token)
        self.seat_file = self.folder / "seat"
        self.turns_file = self.folder / "turns"

    def seated_session(self) -> str | None:
        """The key of the session that took the name last. seat.py has the rest, and is slower to import."""
        key = read(self.seat_file).get("session_key")
        return key if isinstance(key, str) else None

    def is_plainly_seated(self, session_key: str) -> bool:
        seat = read(self.seat_file)
        return seat.get("session_key") == session_key and not seat.get("contested")

    def locked(self) -> AbstractContextManager[None]:
        return locked(self.folder)

    def file(self, session_key: str | None, suffix: str) -> Path:
        return self.folder / f"{_digest(session_key) if session_key else 'unnamed'}{suffix}"

    def is_watched(self, session_key: str | None) -> bool | None:
        """Whether the session's watcher runs, or None if it never had one. Hold the lock."""
        try:
            with self.file(session_key, ".watcher").open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return None
        except BlockingIOError:
            return True
        return False

    def forget_old(self) -> None:
        for path in self.folder.iterdir():
            lasting = path in (self.seat_file, self.turns_file) or path.suffix == RUNNER_SUFFIX
            if not lasting and path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()


def read(path: Path) -> dict[str, Any]:
    """Nothing here is precious, so a file that is missing or damaged is empty."""
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return stored if isinstance(stored, dict) else {}


def write(path: Path, fields: Mapping[str, Any]) -> None:
    write_private(path, json.dumps(fields))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
