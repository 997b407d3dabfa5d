"""One worker process: a Celery worker on some queues, that says it is alive and watches its stores."""

import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from celery import signals
from celery.exceptions import Retry

from postroom.core.errors import PostroomError, Rejected, SetupError, TryLater
from postroom.core.pipeline import broker
from postroom.core.pipeline.health import BEAT_SECONDS
from postroom.core.pipeline.queues import task_name
from workers import heap
from workers.batches import repeating
from workers.moving import keep_moving
from workers.stores import Stores
from workers.tasks import TASKS
from workers.watch import REST_SECONDS, Watch

log = logging.getLogger("postroom.workers")

# Threads are made as needed, and the relay leases no queue this many tasks, so none can crowd out another.
_THREADS_PER_QUEUE = 64
# Wakes and deadlines need no view, so a worker that serves them outlives a view that it must refuse.
_NEED_NO_VIEW = {"wake", "upkeep"}


class TaskFailed(Exception):
    """All that Celery and Flower are told of a failure: another error's text could quote mail."""


class Worker:
    def __init__(self, stores: Stores, queues: Sequence[str]) -> None:
        self._stores = stores
        self._tasks = {queue: TASKS[queue](stores) for queue in queues}
        self._name = f"{'+'.join(queues)}-{os.getpid()}@{socket.gethostname()}"
        self._watches = {queue: Watch(queue, stores) for queue in queues}
        self._stopping = threading.Event()
        self._fatal: SetupError | None = None

    def run(self) -> None:
        """Serve until SIGTERM, then finish the tasks in hand. Raises the SetupError that ended it, if any."""
        app = broker.celery_app(self._stores.settings)
        for tasks in self._tasks.values():
            for name, function in tasks.items():
                app.task(name=task_name(name), typing=False, throws=(TaskFailed,))(
                    self._guarded(name, function)
                )
        signals.worker_ready.connect(self._on_ready, weak=False)
        signals.worker_shutting_down.connect(lambda **_: self._stopping.set(), weak=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)
        with repeating(self._beat, BEAT_SECONDS), repeating(heap.trim, heap.TRIM_SECONDS):
            app.Worker(
                hostname=self._name,
                queues=list(self._tasks),
                pool="threads",
                concurrency=_THREADS_PER_QUEUE * len(self._tasks),
                quiet=True,
                without_mingle=True,
                without_gossip=True,
            ).start()
        with suppress(PostroomError):
            self._stores.health.leave(self._name, self._tasks)
        if self._fatal:
            raise self._fatal

    def _on_ready(self, **_: object) -> None:
        log.info("worker_ready name=%s", self._name)
        for queue in self._tasks:
            threading.Thread(target=self._watch, args=(queue,), daemon=True).start()
        if "upkeep" in self._tasks and self._stores.settings.database_url:
            threading.Thread(target=keep_moving, args=(self._stores, self._stopping), daemon=True).start()

    def _beat(self) -> None:
        if self._stopping.is_set():
            self._stores.health.leave(self._name, self._tasks)
        else:
            troubles = {queue: watch.trouble for queue, watch in self._watches.items() if watch.has_verdict}
            self._stores.health.beat(self._name, list(troubles), **troubles)

    def _watch(self, queue: str) -> None:
        told_well = False
        while not self._stopping.is_set():
            match failure := self._watches[queue].look():
                case (probe, SetupError() as error):
                    if probe.server == "journal" or _NEED_NO_VIEW.isdisjoint(self._tasks):
                        self._stop(queue, error)
            if failure or not told_well:
                told_well = False
                with suppress(PostroomError):
                    if not failure:
                        # What a batch, or the worker before this one, reported is over.
                        self._stores.health.report(queue, None)
                    self._beat()
                    told_well = not failure
            time.sleep(REST_SECONDS if told_well else 0.5)

    def _stop(self, queue: str, error: SetupError) -> None:
        # A newer format is waited out, since a rolling upgrade will replace this process.
        if error.code != "newer_format" and not self._fatal:
            self._fatal = error
            with suppress(PostroomError):
                self._stores.health.report(queue, error.detail)
            os.kill(os.getpid(), signal.SIGTERM)

    def _guarded(self, name: str, function: Callable[..., None]) -> Callable[..., None]:
        def task(*args: object) -> None:
            try:
                function(*args)
            except (TryLater, SetupError) as error:
                log.warning("task_postponed task=%s %s", name, error.detail)
                # Flower then shows a wait for a server as retried, not failed. The relay is what runs it again.
                raise Retry(error.code, TaskFailed(error.code)) from None
            except Rejected as error:
                # The store's words may quote the message. They go to its dead letter, and not here.
                log.warning("task_rejected task=%s args=%s", name, args)
                raise TaskFailed(error.code) from None
            except Exception as error:
                log.exception("task_failed task=%s args=%s", name, args)
                raise TaskFailed(type(error).__name__) from None

        return task
