"""Each stage's lag over the last half hour, as this producer has sampled it."""

import time
from collections import deque

from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.pipeline.queues import STAGES
from postroom.core.pipeline.scripts import read_progress

SAMPLE_SECONDS = 2


class LagHistory:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, dict[str, int]]] = deque(maxlen=1800 // SAMPLE_SECONDS)

    async def sample(self, journal: AsyncJournal) -> None:
        stages = (await journal.read(read_progress(stages=STAGES))).result["stages"]
        self._samples.append((time.monotonic(), {name: stage["lag"] for name, stage in stages.items()}))

    def of(self, stage: str) -> list[int]:
        return [lags[stage] for _, lags in self._samples]

    @property
    def span_seconds(self) -> float:
        return time.monotonic() - self._samples[0][0] if self._samples else 0
