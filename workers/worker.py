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

from postroom.core.errors import PostroomError, SetupError, TryLater
from postroom.core.journal.scripts import check_journal
from postroom.core.pipeline import broker
from postroom.core.pipeline.health import BEAT_SECONDS
from postroom.core.pipeline.queues import task_name
from workers.batches import describe, repeating
from workers.stores import Stores
from workers.tasks import SERVICES

log = logging.getLogger("postroom.workers")

# Threads are made as needed, and the relay leases no queue this many tasks, so none can crowd out another.
_THREADS_PER_QUEUE = 64
# Wakes and deadlines need no view, so a worker that serves them outlives a view that it must refuse.
_NEED_NO_VIEW = {"wake", "upkeep"}
_CHECK_SECONDS = 5


class TaskFailed(Exception):
    """All that Celery and Flower are told of a failure: another error's text could quote mail."""


class Worker:
    def __init__(self, stores: Stores, queues: Sequence[str]) -> None:
        self._stores = stores
        self._services = {queue: SERVICES[queue](stores) for queue in queues}
        self._name = f"{'+'.join(queues)}-{os.getpid()}@{socket.gethostname()}"
        self._serving: set[str] = set()
        self._stopping = threading.Event()
        self._fatal: SetupError | None = None

    def run(self) -> None:
        """Serve until SIGTERM, then finish the tasks in hand. Raises the SetupError that ended it, if any."""
        app = broker.celery_app(self._stores.settings)
        for service in self._services.values():
            for name, function in service.tasks.items():
                app.task(name=task_name(name), typing=False, throws=(TaskFailed,))(
                    self._guarded(name, function)
                )
        signals.worker_ready.connect(self._on_ready, weak=False)
        signals.worker_shutting_down.connect(lambda **_: self._stopping.set(), weak=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)
        with repeating(self._beat, BEAT_SECONDS):
            app.Worker(
                hostname=self._name,
                queues=list(self._services),
                pool="threads",
                concurrency=_THREADS_PER_QUEUE * len(self._services),
                quiet=True,
                without_mingle=True,
                without_gossip=True,
            ).start()
        with suppress(PostroomError):
            self._stores.health.leave(self._name, self._services)
        if self._fatal:
            raise self._fatal

    def _on_ready(self, **_: object) -> None:
        log.info("worker_ready name=%s", self._name)
        for queue in self._services:
            threading.Thread(target=self._watch, args=(queue,), daemon=True).start()

    def _beat(self) -> None:
        if self._stopping.is_set():
            self._stores.health.leave(self._name, self._services)
        else:
            self._stores.health.beat(self._name, list(self._serving))

    def _watch(self, queue: str) -> None:
        """An idle stage would otherwise look well while its store is down."""
        healthy = False
        while not self._stopping.is_set():
            problem = self._check(queue)
            with suppress(PostroomError):
                if problem or not healthy:
                    self._stores.health.report(queue, problem)
                healthy = not problem
                self._serving.add(queue)
                self._beat()
            time.sleep(_CHECK_SECONDS if healthy else 0.5)

    def _check(self, queue: str) -> str | None:
        journal_is_right = False
        try:
            self._stores.journal.run(check_journal())
            journal_is_right = True
            self._services[queue].check()
        except SetupError as error:
            if not journal_is_right or _NEED_NO_VIEW.isdisjoint(self._services):
                self._stop(queue, error)
            return error.detail
        except Exception as error:
            return describe(error)
        return None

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
                raise TaskFailed(error.code) from None
            except Exception as error:
                log.exception("task_failed task=%s args=%s", name, args)
                raise TaskFailed(type(error).__name__) from None

        return task
