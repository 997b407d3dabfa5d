"""Doing one job: running the command on it, for as long as both the job and the runner last."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from postroom.core.errors import SetupError
from postroom.runner import child
from postroom.runner.jobs import Job, TaskJob
from postroom.runner.link import Say
from postroom.runner.orders import Orders
from postroom.runner.racing import racing
from postroom.runner.texts import Outcome


@dataclass(frozen=True)
class Worker:
    orders: Orders
    environment: Mapping[str, str]
    stopping: asyncio.Event
    say: Say

    async def do(self, job: Job) -> None:
        """Raises SetupError if the command cannot start, which is no fault of the job's."""
        if isinstance(job, TaskJob) and (declined := await job.decline_if_hopeless()):
            self._tell(job, declined)
            return
        looked = asyncio.Event()
        with racing() as start:
            # The watch goes on while the command ends and its result is delivered, since it keeps the claim.
            watch = start(_watch(job, looked))
            try:
                outcome = await self._run(job, watch, looked)
            except SetupError:
                await self.give_back(job)
                raise
            if outcome:
                settled = await job.settle(outcome, self.orders.settings.max_body_bytes)
                self._tell(job, f"{settled} {_trouble(outcome)}".strip())
            elif watch.done():
                self._tell(job, f"ended. {watch.result()}")
            else:
                await self.give_back(job)

    async def give_back(self, job: Job) -> None:
        try:
            async with asyncio.timeout(self.orders.settings.run_grace_seconds):
                self._tell(job, await job.give_back())
        except TimeoutError:
            self._tell(job, "not released, so its claim will lapse.")

    async def _run(self, job: Job, watch: asyncio.Task[str], looked: asyncio.Event) -> Outcome | None:
        """None if the job or the runner ended first."""

        async def prepare() -> str:
            # A claim that was resent after an outage may be over already.
            await looked.wait()
            return await job.input()

        with racing() as start:
            stop, text = start(self.stopping.wait()), start(prepare())
            await asyncio.wait([text, stop, watch], return_when=asyncio.FIRST_COMPLETED)
            if stop.done() or watch.done():
                return None
            message, orders = job.message, self.orders
            environment = {**self.environment, **job.environment}
            async with child.running(orders.command, environment, text.result(), orders.settings) as process:
                self._tell(job, f"started, from {message['from']}: {message['subject']}")
                ended, _ = await asyncio.wait(
                    [start(process.exited.wait()), stop, watch],
                    timeout=orders.timeout_seconds,
                    return_when=asyncio.FIRST_COMPLETED,
                )
                exit_code = process.exit_code
        if not ended:
            return Outcome.of(process, timed_out_after_seconds=orders.timeout_seconds)
        # A service manager may signal the command together with its runner. That is no failure of the task.
        if exit_code is None or (exit_code and self.stopping.is_set()):
            return None
        return Outcome.of(process)

    def _tell(self, job: Job, text: str) -> None:
        self.say(f"{job.message['kind'].capitalize()} {job.message['seq']}: {text}")


async def _watch(job: Job, looked: asyncio.Event) -> str:
    """Gives the reason why the job is over."""
    while not (reason := await job.look()):
        looked.set()
        await asyncio.sleep(job.look_seconds)
    return reason


def _trouble(outcome: Outcome) -> str:
    last_line = outcome.output.strip().rpartition("\n")[2]
    return f"{outcome.failure} {last_line}" if outcome.failure else ""
