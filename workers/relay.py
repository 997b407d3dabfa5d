"""`postroom relay`: leases the journal's events to the stages' queues. Any number of copies may run."""

import logging
import math
import os
import signal
import socket
import sys
import time
import uuid
from contextlib import suppress

from postroom.core.config.settings import Settings
from postroom.core.errors import PostroomError, TryLater
from postroom.core.journal.blocking import Journal
from postroom.core.pipeline import broker, clock_steps, processes, scripts
from postroom.core.pipeline.health import BEAT_SECONDS, Health, Pulse, Trouble
from postroom.core.pipeline.queues import LANES, QUEUES, STAGES

log = logging.getLogger("postroom.relay")

_BATCH_EVENTS = 200
_BATCH_BYTES = 256 * 1024
# One batch runs while the next is on its way.
_BATCHES_PER_WORKER = 2
_TIMERS_PER_WORKER = {"upkeep": 4, "index": 2, "wake": 48}
# One turn is embedded while the other is read or stored.
_LANES_PER_WORKER = {"words": 1, "vectors": 2}
_SWEEPING = ("upkeep", "index")
# The pause between rounds lets a busy journal fill its batches, and leaves the CPU to the acks.
_ROUND_SECONDS = 0.025


class Relay:
    def __init__(self, settings: Settings, journal: Journal) -> None:
        self._journal = journal
        self._lease_seconds = settings.lease_seconds
        self._health = Health(settings)
        self._app = broker.celery_app(settings)
        self._name = f"relay-{os.getpid()}@{socket.gethostname()}"
        self._sweep_ms = math.ceil(settings.sweep_seconds * 1000)
        self._pulses: dict[str, Pulse] = {}
        self._next_beat = 0.0
        # Why the last task could not be handed to the broker, and when.
        self._refusal: tuple[Trouble, float] | None = None

    def run(self) -> None:
        said = None
        try:
            while True:
                try:
                    self._round()
                    said = None
                except TryLater as error:
                    if error.detail != said:
                        log.warning("relay_waiting %s", said := error.detail)
                    self._next_beat = 0
                    time.sleep(0.25)
        finally:
            with suppress(PostroomError):
                self._health.leave(self._name, ["relay"])

    def _follow_clock(self) -> None:
        lease_ms = int(self._lease_seconds * 1000)
        if step := clock_steps.follow(self._journal, queues=list(_TIMERS_PER_WORKER), lease_ms=lease_ms):
            log.warning("clock_stepped_back seconds=%d", step["stepped_ms"] // 1000)

    def _round(self) -> None:
        if time.monotonic() >= self._next_beat:
            self._follow_clock()
            self._health.beat(self._name, ["relay"], relay=self._trouble())
            self._pulses = self._health.pulses(QUEUES)
            self._next_beat = time.monotonic() + BEAT_SECONDS
        # A stage with no live worker is leased nothing, so no backlog ever forms in the broker.
        stages = [
            scripts.StageSlots(name=stage, batch=_BATCH_EVENTS, slots=_BATCHES_PER_WORKER * workers)
            for stage in STAGES
            if (workers := self._pulses[stage].processes)
        ]
        queues = [
            scripts.QueueSlots(name=queue, slots=slots * workers)
            for queue, slots in _TIMERS_PER_WORKER.items()
            if (workers := self._pulses[queue].processes)
        ]
        for queue in queues:
            if self._sweep_ms and queue["name"] in _SWEEPING:
                queue["sweep_ms"] = self._sweep_ms
            if queue["name"] == "index":
                queue["lanes"] = [
                    scripts.Lanes(name=kind, count=count * self._pulses["index"].processes, lines=LANES[kind])
                    for kind, count in _LANES_PER_WORKER.items()
                ]
        lease_ms = int(self._lease_seconds * 1000)
        leased = self._journal.run(
            scripts.lease_work(
                id=uuid.uuid4().hex[:12],
                lease_ms=lease_ms,
                max_bytes=_BATCH_BYTES,
                stages=stages,
                queues=queues,
            )
        )
        for batch in leased["batches"]:
            stage, seqs = batch["stage"], batch["seqs"]
            self._enqueue(stage, stage, batch["lease"], seqs[0], seqs[-1])
        for timer in leased["timers"]:
            self._enqueue(timer["queue"], f"{timer['queue']}_timer", timer["name"], timer["lease"])
        time.sleep(_ROUND_SECONDS)
        if not leased["busy"]:
            self._journal.wait_for_event(after=leased["head"], seconds=0.5)

    def _enqueue(self, queue: str, task: str, *args: object) -> None:
        try:
            broker.enqueue(self._app, task, *args, queue=queue, expires_seconds=self._lease_seconds)
        except TryLater as error:
            self._refusal = (
                Trouble(f"The relay cannot hand out work. {error.detail}", "broker"),
                time.monotonic(),
            )
            raise
        self._refusal = None

    def _trouble(self) -> Trouble | None:
        """The task is tried again when its lease lapses. If that has not happened here, another relay has taken it."""
        if self._refusal and time.monotonic() < self._refusal[1] + self._lease_seconds + 2 * BEAT_SECONDS:
            return self._refusal[0]
        return None


def main(settings: Settings) -> None:
    processes.check_broker(settings)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    Relay(settings, processes.await_journal(settings)).run()


if __name__ == "__main__":
    processes.run(main)
