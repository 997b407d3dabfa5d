"""Runs a call that may hang, so that its caller can give up on it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

# How long a search waits for its vector, which it can do without.
QUERY_SECONDS = 3


def start(name: str, call: Callable[[], T]) -> Future[T]:
    """Unlike an executor's thread, this one does not keep the process from ending."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return future
