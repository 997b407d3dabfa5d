"""A runner's loop: it takes a job whenever it has room for one, until it is told to stop."""

import asyncio
import signal
from collections.abc import Mapping
from contextlib import suppress

from postroom.core.errors import PostroomError
from postroom.runner import stale
from postroom.runner.intake import Mail, Tasks
from postroom.runner.jobs import Job
from postroom.runner.link import Link, Say
from postroom.runner.orders import Orders
from postroom.runner.racing import racing
from postroom.runner.turns import Turns
from postroom.runner.working import Worker


class Runner:
    def __init__(
        self, orders: Orders, name: str, environment: Mapping[str, str], turns: Turns, say: Say
    ) -> None:
        self._orders, self._name, self._turns, self._say = orders, name, turns, say
        self._link = Link(orders, say)
        self._tasks = Tasks(self._link, orders)
        self._mail = None if orders.tasks_only else Mail(self._link, orders, name, self._tasks, turns)
        self._stopping = asyncio.Event()
        self._worker = Worker(orders, environment, self._stopping, say)
        self._room = asyncio.Semaphore(orders.jobs)
        self._running: set[asyncio.Task[None]] = set()
        # The first error ends the runner, once its other jobs have been given back.
        self._error: Exception | None = None
        self._stale_count = 0

    async def serve(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup, a hang-up stays ignored.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, self._on_signal, number)
        with racing() as start:
            taking, stop = start(self._take_jobs()), start(self._stopping.wait())
            await asyncio.wait([taking, stop], return_when=asyncio.FIRST_COMPLETED)
        with suppress(asyncio.CancelledError):
            await taking
        await self._release_unanswered()
        await asyncio.gather(*self._running, return_exceptions=True)
        await self._link.close()
        if self._error:
            raise self._error

    def _on_signal(self, number: signal.Signals) -> None:
        if not self._stopping.is_set():
            self._say("Stopping." + " Another Ctrl-C gives up on what is not settled." * bool(self._running))
            self._stopping.set()
        # A terminal that closes may send more than one hang-up.
        elif number != signal.SIGHUP and self._running:
            self._fail(PostroomError("Stopped with jobs unsettled. They will be run again."))
            for task in self._running:
                task.cancel()

    def _fail(self, error: Exception) -> None:
        self._error = self._error or error
        self._stopping.set()

    async def _take_jobs(self) -> None:
        try:
            await self._begin()
            while True:
                await self._room.acquire()
                while not (job := await (self._mail or self._tasks).next()):
                    await self._report_stale()
                self._running.add(task := asyncio.create_task(self._do(job)))
                task.add_done_callback(self._running.discard)
                if self._orders.once:
                    return
        except Exception as error:
            self._fail(error)

    async def _begin(self) -> None:
        orders = self._orders
        if orders.resume_stale and (count := await self._link.call(lambda to: stale.resume(to, orders))):
            self._say(f"Resumed stale work: {count}.")
        await self._report_stale()
        if self._mail:
            await self._mail.recall()
        what, whose = "tasks" if orders.tasks_only else "mail", ", ".join(orders.senders) or "anyone"
        self._say(f"Running as {self._name}, on {what} from {whose}.")

    async def _report_stale(self) -> None:
        """Also when it falls idle, since another session may have made work stale meanwhile."""
        count = await self._link.call(lambda client: stale.count(client, self._orders))
        if count > self._stale_count:
            self._say(
                f"Stale work left alone: {count}. `postroom inbox --freshness stale --as "
                f"{self._orders.agent or self._name}` lists it, and a start with --resume-stale takes it."
            )
        self._stale_count = count

    async def _do(self, job: Job) -> None:
        try:
            await self._worker.do(job)
        except Exception as error:
            self._fail(error)
        else:
            self._room.release()
        finally:
            self._turns.end(job.message["seq"])

    async def _release_unanswered(self) -> None:
        # If this fails, the claim lapses.
        with suppress(TimeoutError, PostroomError):
            async with asyncio.timeout(self._orders.settings.run_grace_seconds):
                if job := await self._tasks.unanswered():
                    await self._worker.give_back(job)
