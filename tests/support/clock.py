"""A wall clock that a test can step, for the Redis servers that are given its environment."""

import contextlib
import platform
import time

import pytest
import redis

from tests.support import programs
from tests.support.stack import eventually

DAY = 86400
needs_faketime = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="conda-forge has no libfaketime here",
)


class Clock:
    def __init__(self, folder):
        self._file = folder / "clock"
        self._write(0)
        self.environment = {
            "LD_PRELOAD": str(programs.libfaketime()),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_CACHE_DURATION": "0",
            "DONT_FAKE_MONOTONIC": "1",
        }

    @contextlib.contextmanager
    def wrong_by(self, seconds, client):
        """Step the clock, and correct it on leaving. Each step is awaited on the Redis of this client."""
        try:
            self._set(seconds, client)
            yield
        finally:
            self._set(0, client)

    def _set(self, seconds, client):
        def stepped():
            with contextlib.suppress(redis.ConnectionError):
                return abs(client.time()[0] - time.time() - seconds) < 60

        self._write(seconds)
        eventually(stepped, 120)

    def _write(self, seconds):
        (new := self._file.with_suffix(".new")).write_text(f"{seconds:+}\n")
        new.replace(self._file)
