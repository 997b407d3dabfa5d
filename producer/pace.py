"""Slowing uploads and downloads while mail flows, since at full speed they would take the producer's core from it."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from typing import Any

from postroom.core.attachments import scripts
from postroom.core.journal.script import Script

# Mail counts as flowing for this long after a change.
_FLOWING_SECONDS = 0.25
_SHORTEST_PAUSE_SECONDS = 0.002


class Pace:
    """While mail flows, all transfers together keep to one rate. Otherwise they are not held back."""

    def __init__(self, bytes_per_second: int) -> None:
        self._bytes_per_second = bytes_per_second
        self._flowing_until = self._free_at = -math.inf

    def note_change(self, script: Script[..., Any]) -> None:
        if script is not scripts.record_upload:
            self._flowing_until = time.monotonic() + _FLOWING_SECONDS

    async def paced(self, parts: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        async for part in parts:
            yield part
            if (now := time.monotonic()) < self._flowing_until:
                self._free_at = max(self._free_at, now) + len(part) / self._bytes_per_second
                if self._free_at - now > _SHORTEST_PAUSE_SECONDS:
                    await asyncio.sleep(self._free_at - now)
