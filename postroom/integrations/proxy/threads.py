"""Blocking work. `asyncio.to_thread` would hold up the exit for as long as a stalled server holds up a login."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_NAME = "proxy-work"
_FINISH_SECONDS = 2


async def call(function: Callable[[], T]) -> T:
    outcome: Future[T] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function())
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=work, name=_NAME, daemon=True).start()
    return await asyncio.wrap_future(outcome)


def finish() -> None:
    """Give work that is under way a moment: a name that was just registered still has its token to keep."""
    deadline = time.monotonic() + _FINISH_SECONDS
    for thread in threading.enumerate():
        if thread.name == _NAME:
            thread.join(max(deadline - time.monotonic(), 0))
