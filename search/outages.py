"""What is known of an embedding server's health, and so when to call it again."""

import math
import time
from dataclasses import dataclass

from search.embedding_api import Failure

_FIRST_PAUSE_SECONDS = 1
# A failure this soon after a pause doubles it, even if a small request got through in between.
_RELAPSE_SECONDS = 10


@dataclass(frozen=True)
class Outage:
    problem: str
    pause_seconds: float
    retry_at: float
    # Whether the server answered. Only then does a request count against a quota.
    was_told: bool

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self.retry_at


class Outages:
    """The caller holds a lock."""

    def __init__(self, longest_pause_seconds: float) -> None:
        self.current: Outage | None = None
        self._last = Outage("", 0, -math.inf, was_told=False)
        self._longest_pause_seconds = longest_pause_seconds

    def failed(self, failure: Failure) -> None:
        now, last = time.monotonic(), self._last
        pause: float = _FIRST_PAUSE_SECONDS
        if last.is_paused:
            pause = last.pause_seconds  # Requests that fail together count once.
        elif failure.status and now < last.retry_at + _RELAPSE_SECONDS:
            pause = min(2 * last.pause_seconds, self._longest_pause_seconds)
        retry_at = max(now + max(pause, failure.retry_after_seconds), last.retry_at)
        was_told = failure.status is not None or (last.was_told and last.is_paused)
        self.current = self._last = Outage(failure.problem, pause, retry_at, was_told)

    def succeeded(self) -> None:
        # A request that was already in flight does not cut a Retry-After short.
        if not (self._last.was_told and self._last.is_paused):
            self.current = None
