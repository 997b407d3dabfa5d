"""Keeps children running, from one thread that never waits for any of them."""

import contextlib
import os
import time
from collections.abc import Callable

from postroom.core.config.home import Home
from postroom.stack import processes
from postroom.stack.children import Child, Service
from postroom.stack.home_lock import Tenants
from postroom.stack.output import say
from postroom.stack.processes import Identity


class Stopped(Exception):
    """The user asked the stack to stop."""


class Supervisor:
    """Use it while holding the home. Leaving its context stops every child."""

    def __init__(self, home: Home, *, up: Identity | None = None) -> None:
        self.children: dict[str, Child] = {}
        self.stop_asked = False
        # Called after the set of processes has changed.
        self.on_change: Callable[[], None] = lambda: None
        # Called with a child that has failed, or keeps being killed.
        self.on_failure: Callable[[Child], None] = lambda _: None
        self._home = home
        self._up = up

    def __enter__(self) -> "Supervisor":
        Tenants(self._up).write(self._home)
        return self

    def __exit__(self, *_: object) -> None:
        processes.end_in_order(self._running())
        for child in self.children.values():
            child.reap()
        with contextlib.suppress(OSError):
            Tenants(None, self._running()).write(self._home)
        self._changed()

    def add(self, *services: Service) -> None:
        for service in services:
            self.children[service.name] = Child(service, self._home.path)
        self._tick()

    def run_until(self, condition: Callable[[], object], *, every_seconds: float = 0.02) -> None:
        while not condition():
            time.sleep(every_seconds)
            self._tick()

    def pids(self) -> dict[str, int]:
        running = self._running().items()
        return {name: child.pid for name, child in running if not self.children[name].service.once}

    def _running(self) -> dict[str, Identity]:
        return {name: child.identity for name, child in self.children.items() if child.identity}

    def _tick(self) -> None:
        before = self._running()
        for child in self.children.values():
            if self.stop_asked:
                raise Stopped
            if (status := child.reap()) is not None and not child.finished:
                self._exited(child, status)
            if self._is_due(child):
                self._start(child)
            with contextlib.suppress(OSError):
                child.log.trim()
        if self._running() != before:
            self._changed()

    def _is_due(self, child: Child) -> bool:
        waits = child.service.after is not None and not self.children[child.service.after].finished
        return not (child.identity or child.finished or waits) and time.monotonic() >= child.due_at

    def _start(self, child: Child) -> None:
        try:
            child.start()
        except OSError as error:
            self._retry(child, f"cannot start: {error}", failed=True)
        else:
            # At once, for an unrecorded child would outlive a `kill -9` of this process for good.
            with contextlib.suppress(OSError):
                Tenants(self._up, self._running()).write(self._home)

    def _exited(self, child: Child, status: int) -> None:
        if status > 0 and child.service.after_failure(child.log):
            return
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        if line := child.log.last_line(child.service.reason if status > 0 else ""):
            how += f". Its log says: {line}"
        self._retry(child, how, failed=status > 0, downloading=status == os.EX_TEMPFAIL)

    def _retry(self, child: Child, how: str, *, failed: bool, downloading: bool = False) -> None:
        delay = child.back_off(how, downloading=downloading)
        # A child that never recovers must not scroll everything else off the screen.
        if child.exits <= 5 or child.exits % 12 == 0:
            when = f"in {delay} s" if delay else "now"
            say(f"{child.last_exit}\n  Restarting it {when}. See {child.log.path}")
        if failed or child.exits > 2:
            self.on_failure(child)

    def _changed(self) -> None:
        try:
            self.on_change()
        except OSError as error:
            say(f"Cannot update {self._home.stack_file}: {error.strerror}.")
