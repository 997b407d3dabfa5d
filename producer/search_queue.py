"""The producer's way to the index, through the workers of the `search` queue."""

import asyncio
import functools
import uuid
from typing import Any

import orjson

from postroom.core.config.settings import Settings
from postroom.core.errors import TryLater, from_problem
from postroom.core.journal import connections
from postroom.core.pipeline.health import alive_key, problem_key
from postroom.core.pipeline.queues import SEARCH_SECONDS, search_keys
from search import documents


class SearchQueue:
    """Asks the `search` queue. The query lies in a key that expires, so the task carries only an id."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._broker: Any = connections.connect_async(settings.require("broker_url"))

    async def ask(self, query: documents.Query) -> tuple[documents.Answer, int]:
        """The answer, and the seq of the index's checkpoint."""
        ticket = uuid.uuid4().hex
        question, answer = search_keys(self._settings.key_prefix, ticket)
        with connections.translated("broker"):
            async with asyncio.timeout(SEARCH_SECONDS + 3):
                await self._require_worker()
                await self._broker.set(question, orjson.dumps(query), ex=SEARCH_SECONDS)
                await asyncio.to_thread(self._enqueue, ticket)
                reply = await self._await_answer(answer)
        if "problem" in reply:
            raise from_problem(reply["problem"])
        hits = [documents.Ranked(**hit) for hit in reply["answer"].pop("hits")]
        return documents.Answer(hits, **reply["answer"]), reply["reached"]

    async def close(self) -> None:
        await self._broker.aclose()

    async def _await_answer(self, key: str) -> Any:
        for _ in range(SEARCH_SECONDS):
            if popped := await self._broker.blpop([key], timeout=1):
                return orjson.loads(popped[1])
            await self._require_worker()
        raise TryLater(f"No search worker answered in {SEARCH_SECONDS} s. Try again.", code="search_down")

    async def _require_worker(self) -> None:
        prefix = self._settings.key_prefix
        if not await self._broker.exists(alive_key(prefix, "search")):
            why = await self._broker.get(problem_key(prefix, "index"))
            reason = why.decode() if why else "Try again shortly; `postroom status` says more."
            raise TryLater(f"No search worker is running. {reason}", code="search_down")

    @functools.cached_property
    def _app(self) -> Any:
        # Celery is imported at the first search, so that it does not delay the first ack.
        from postroom.core.pipeline.broker import celery_app

        return celery_app(self._settings)

    def _enqueue(self, ticket: str) -> None:
        from postroom.core.pipeline.broker import enqueue

        enqueue(self._app, "search", ticket, queue="search", expires_seconds=SEARCH_SECONDS)
