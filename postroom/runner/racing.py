"""Tasks that last no longer than a block. Unlike a TaskGroup's, their errors are raised only by their results."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

Start = Callable[[Coroutine[Any, Any, Any]], asyncio.Task[Any]]


@contextmanager
def racing() -> Iterator[Start]:
    tasks: list[asyncio.Task[Any]] = []

    def start(coroutine: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        tasks.append(asyncio.create_task(coroutine))
        return tasks[-1]

    try:
        yield start
    finally:
        for task in tasks:
            # Cancelling one that has ended keeps asyncio from reporting an error that nobody asked for.
            task.cancel()
