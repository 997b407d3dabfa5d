"""The two kinds of job: a claimed task, and any other message. Each is watched, and then settled or given back."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from postroom.clients.asynchronous import AsyncClient
from postroom.core.errors import Conflict, InvalidRequest, NotAllowed
from postroom.core.mailbox.responses import Message, Task
from postroom.core.model.vocabulary import TaskState
from postroom.runner import texts
from postroom.runner.link import Link
from postroom.runner.texts import Outcome

# Between looks at a running job, which is how a cancel is noticed.
_LOOK_SECONDS = 1
_MOST_RELEASES = 3
_STOPPED = "Its runner has stopped."


@dataclass(frozen=True)
class TaskJob:
    link: Link
    message: Message
    attempt: int

    @property
    def look_seconds(self) -> float:
        task = self.message["task"]
        assert task
        return min(_LOOK_SECONDS, task.get("lease_seconds", float("inf")) / 4)

    @property
    def environment(self) -> dict[str, str]:
        return {"POSTROOM_MESSAGE_ID": self.message["id"], "POSTROOM_ATTEMPT": str(self.attempt)}

    async def decline_if_hopeless(self) -> str | None:
        """A command that always gives its task back would otherwise be run on it without end."""
        if self.attempt <= _MOST_RELEASES:
            return None
        task = await self._now()
        ours = (move for move in task["history"] if move["by"] == task["assignee"])
        if sum(move["move"] == "released" and move["note"] != _STOPPED for move in ours) < _MOST_RELEASES:
            return None
        with suppress(Conflict):
            await self.link.call(lambda client: client.mark(self.message["id"], "abandoned"))
        return f"abandoned, since this agent has released it {_MOST_RELEASES} times."

    async def input(self) -> str:
        notice = None
        if seq := self._ready_notice():
            notice = await self.link.call(lambda client: client.get(seq))
        return texts.as_input(self.message, notice)

    async def look(self) -> str | None:
        """Keeps the claim. Gives the reason to end the command, if there is one."""
        try:
            await self.link.call(lambda client: client.heartbeat(self.message["id"], self.attempt))
        except Conflict as error:
            # A command that has ended its own task may still have its files to put away.
            return None if await self._ended_by_this_claim() else error.detail
        return None

    async def settle(self, outcome: Outcome, most_bytes: int) -> str:
        state: TaskState = "failed" if outcome.failure else "completed"
        try:
            await _within_limit(lambda note: self._move(state, note), outcome, most_bytes)
        except Conflict as error:
            if error.code == "unexpected_state" and error.extra["task"]["state"] == "input_required":
                asked = (await self._now())["history"][-1]["note"] or ""
                failure = f"The command asked for input, and exited without it. {asked}".strip()
                return await self.settle(replace(outcome, failure=failure), most_bytes)
            # The command ended it, or else an earlier try did whose answer was lost.
            if not (ended := await self._ended_by_this_claim()):
                return f"its result is dropped. {error.detail}"
            state = ended
        if seq := self._ready_notice():
            with suppress(NotAllowed):
                await self.link.call(lambda client: client.mark(seq))
        return f"{state}."

    async def give_back(self) -> str:
        try:
            await self._move("submitted", _STOPPED)
        except Conflict as error:
            return f"no longer held. {error.detail}"
        return "released."

    def _ready_notice(self) -> int | None:
        task = self.message["task"]
        return task.get("ready_notice") if task else None

    async def _move(self, state: TaskState, note: str) -> None:
        expected: TaskState | None = "working" if state == "completed" else None
        await _even_if_stale(
            self.link,
            self.message,
            lambda client: client.move_task(
                self.message["id"], state, note=note, attempt=self.attempt, expected=expected
            ),
        )

    async def _now(self) -> Task:
        task = (await self.link.call(lambda client: client.get(self.message["id"], body_limit=0)))["task"]
        assert task
        return task

    async def _ended_by_this_claim(self) -> TaskState | None:
        task = await self._now()
        ours = task["attempts"] == self.attempt and task["history"][-1]["by"] == task["assignee"]
        return task["state"] if ours and task["state"] in ("completed", "failed") else None


@dataclass(frozen=True)
class MessageJob:
    link: Link
    message: Message
    look_seconds: float = _LOOK_SECONDS

    @property
    def environment(self) -> dict[str, str]:
        return {"POSTROOM_MESSAGE_ID": self.message["id"], "POSTROOM_ATTEMPT": ""}

    async def input(self) -> str:
        return texts.as_input(self.message, None)

    async def look(self) -> str | None:
        now = await self._now()
        if now["retracted"]:
            return "It was retracted."
        return f"{now['closed_by']} has closed it." if "closed_by" in now else None

    async def settle(self, outcome: Outcome, most_bytes: int) -> str:
        if self.message["kind"] != "question":
            await self.link.call(lambda client: client.mark(self.message["id"]))
            return "failed." if outcome.failure else "done."
        if (await self._now())["freshness"] == "history":
            return "it is answered or closed already, so the output is dropped."
        try:
            await _within_limit(self._reply, outcome, most_bytes)
        except (Conflict, InvalidRequest, NotAllowed) as error:
            if error.status == 401:
                raise
            # Left open, it would be run again at each start.
            await self.link.call(lambda client: client.mark(self.message["id"], "done"))
            return f"its answer is refused. {error.detail}"
        return "failed, and its sender is told." if outcome.failure else "answered."

    async def give_back(self) -> str:
        return "left for the next run."

    async def _now(self) -> Message:
        return await self.link.call(lambda client: client.get(self.message["id"], body_limit=0))

    async def _reply(self, body: str) -> None:
        question = self.message["id"]
        await _even_if_stale(
            self.link,
            self.message,
            lambda client: client.send(
                body=body, kind="answer", in_reply_to=question, idempotency_key=f"run:{question}"
            ),
        )


Job = TaskJob | MessageJob


async def _within_limit(deliver: Callable[[str], Awaitable[None]], outcome: Outcome, most_bytes: int) -> None:
    """The server's limits may be lower than the runner's own, and only a refusal tells them."""
    while True:
        text = outcome.text(most_bytes)
        try:
            return await deliver(text)
        except InvalidRequest as error:
            if error.status != 413 or not text:
                raise
            is_on_body = error.extra["limit"] == "max_body_bytes"
            most_bytes = error.extra["allowed"] if is_on_body else len(text.encode()) // 2


async def _even_if_stale(
    link: Link, message: Message, request: Callable[[AsyncClient], Awaitable[object]]
) -> None:
    """A session that starts under the runner's name makes its work stale, but the result is wanted all the same."""
    try:
        await link.call(request)
    except Conflict as error:
        if error.code != "stale_undecided":
            raise
        await link.call(lambda client: client.mark(message["id"], "resumed"))
        await link.call(request)
