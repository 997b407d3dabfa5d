"""Finding a runner's next job."""

import uuid
from collections import deque

from postroom.clients.asynchronous import AsyncClient
from postroom.core.mailbox.responses import Message
from postroom.core.model import names
from postroom.runner.jobs import Job, MessageJob, TaskJob
from postroom.runner.link import Link
from postroom.runner.orders import Orders
from postroom.runner.turns import Turns

_WAIT_SECONDS = 30


class Tasks:
    def __init__(self, link: Link, orders: Orders) -> None:
        self._link, self._orders = link, orders
        # That of a claim which has had no answer. It is sent until it has one, so that it strands no task.
        self._key: str | None = None

    async def next(self, timeout: float = _WAIT_SECONDS) -> TaskJob | None:
        key = self._key = self._key or uuid.uuid4().hex
        claimed = await self._link.call(
            lambda client: client.claim(
                timeout=timeout,
                lease_seconds=self._orders.lease_seconds,
                senders=self._orders.senders or None,
                heartbeats=True,
                idempotency_key=key,
            )
        )
        self._key = None
        return TaskJob(self._link, claimed["task"], claimed["attempt"]) if claimed["task"] else None

    async def unanswered(self) -> TaskJob | None:
        """What a claim that was broken off may have taken."""
        return await self.next(0) if self._key else None


class Mail:
    """Waking mail, oldest first. A task's arrival leads to a claim, which gives the best one that is ready."""

    def __init__(self, link: Link, orders: Orders, name: str, tasks: Tasks, turns: Turns) -> None:
        self._link, self._orders, self._name, self._tasks, self._turns = link, orders, name, tasks, turns
        self._queue: deque[Message] = deque()
        # Another runner had these. They are looked at again, in case it has died.
        self._passed: list[Message] = []
        self._after = 0
        # A claim is the session's call, so an idle runner makes none without a reason.
        self._may_have_tasks = True

    async def recall(self) -> None:
        """Queue the open questions that were read or resumed, which no wait gives."""

        async def pending(client: AsyncClient) -> list[Message]:
            return [one async for one in client.messages(freshness="pending", kind="question")]

        self._queue.extend(reversed(await self._link.call(pending)))

    async def next(self) -> Job | None:
        while True:
            if not self._queue:
                await self._fetch(0 if self._may_have_tasks else _WAIT_SECONDS)
            if self._queue and not _announces_task(self._queue[0]):
                if job := await self._take(self._queue.popleft()):
                    return job
            elif self._queue or self._may_have_tasks:
                if self._queue:
                    self._queue.popleft()
                task = await self._tasks.next(0)
                self._may_have_tasks = task is not None
                if task or not self._queue:
                    return task
            else:
                self._queue.extend(self._passed)
                self._passed.clear()

    async def _fetch(self, timeout: float) -> None:
        waited = await self._link.call(
            lambda client: client.wait(timeout=timeout, after=self._after, passive=True)
        )
        self._after = waited["next_after"]
        self._queue.extend(waited["messages"])

    async def _take(self, listed: Message) -> MessageJob | None:
        trusted = {names.stored(sender) for sender in self._orders.senders}
        if trusted and names.stored(listed["from"]) not in trusted:
            return None
        if not self._turns.take(listed["seq"]):
            self._passed.append(listed)
            return None
        # It may have been dealt with while it waited in the queue.
        message = await self._link.call(lambda client: client.get(listed["id"]))
        if _is_waiting(message) and await self._is_for_the_command(message):
            return MessageJob(self._link, message)
        self._turns.end(listed["seq"])
        return None

    async def _is_for_the_command(self, message: Message) -> bool:
        """Of the notices, only those about work that this agent sent are. The others concern the runner itself."""
        if "notice" not in message or not (about := message["in_reply_to"]):
            return True
        work = await self._link.call(lambda client: client.get(about, body_limit=0))
        if work["from"] == self._name and work["kind"] in ("question", "task"):
            return True
        await self._link.call(lambda client: client.mark(message["id"]))
        return False


def _announces_task(message: Message) -> bool:
    return message["kind"] == "task" or message.get("notice") == "ready"


def _is_waiting(message: Message) -> bool:
    if message["archived"] or message["freshness"] not in ("new", "pending"):
        return False
    return message["kind"] == "question" or message["state"] == "unread"
