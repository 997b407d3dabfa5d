"""The database, for the producer's event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from postroom.core.database import engines, failures
from postroom.core.database.blocking import Database

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# A server may hang, while a file that is slow is only busy.
_READ_SECONDS = {"postgresql": 4, "sqlite": 30}
_WRITE_SECONDS = 120
_WRITERS = 2


class AsyncDatabase:
    """Runs functions of a Database in threads that nothing else waits for, and gives up on one that hangs."""

    def __init__(
        self, url: str, journal_id: str, before_creating: Callable[[], object] = lambda: None
    ) -> None:
        self._database = Database(url, journal_id, before_creating)
        self.kind = self._database.kind
        # SQLite has one writer at a time, and serves those who wait for its lock in no order.
        self._writers = ThreadPoolExecutor(1 if self.kind == "sqlite" else _WRITERS, "database-writer")
        self._readers = ThreadPoolExecutor(engines.CONNECTIONS - _WRITERS, "database-reader")

    async def read(
        self,
        function: Callable[Concatenate[Database, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        work = partial(function, self._database, *args, **kwargs)
        return await _run(work, self._readers, _READ_SECONDS[self.kind])

    async def write(
        self,
        function: Callable[Concatenate[Database, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """If this raises, the write may still be made. It may take long, so `check` first for a quick refusal."""
        return await _run(partial(function, self._database, *args, **kwargs), self._writers, _WRITE_SECONDS)

    async def check(self) -> None:
        await self.read(Database.check)

    def close(self) -> None:
        for threads in (self._readers, self._writers):
            threads.shutdown(wait=False, cancel_futures=True)
        self._database.close()


async def _run(work: Callable[[], Result], threads: ThreadPoolExecutor, seconds: float) -> Result:
    try:
        async with asyncio.timeout(seconds):
            return await asyncio.get_running_loop().run_in_executor(threads, work)
    except TimeoutError:
        raise failures.down(f"no answer in {seconds} s") from None
