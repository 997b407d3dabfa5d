"""Tells `status` why a stage cannot run, when the process that would say so is the one that is down."""

import threading
import time

from postroom.core.config.settings import Settings
from postroom.core.errors import TryLater
from postroom.core.pipeline.health import Health
from postroom.stack.children import Child

_WORTH_TELLING_SECONDS = 30


class StageFailures:
    """Reports from a thread of its own, so that a broker that is paused or starting holds up no restart."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._latest: dict[str, tuple[str, float]] = {}
        self._news = threading.Event()
        threading.Thread(target=self._tell, daemon=True).start()

    def note(self, child: Child) -> None:
        for stage in child.service.stages:
            text = f"{child.last_exit} (`postroom up` keeps trying; see {child.log.path})"
            self._latest[stage] = (text, time.monotonic())
            self._news.set()

    def _tell(self) -> None:
        health = Health(self._settings)
        while self._news.wait():
            self._news.clear()
            for stage in list(self._latest):
                text, noted_at = noted = self._latest.pop(stage)
                try:
                    health.report(stage, text)
                    # A worker that runs soon replaces that report with its own, which knows no cause.
                    health.report(f"{stage}:cause", text)
                except TryLater:
                    if time.monotonic() - noted_at < _WORTH_TELLING_SECONDS:
                        self._latest.setdefault(stage, noted)
                        self._news.set()
                        time.sleep(0.5)
