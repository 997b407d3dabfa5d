"""The clients' methods for webhooks. The operator may resume or remove anyone's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from postroom.clients import answers
from postroom.clients.asynchronous.connection import _AsyncConnection
from postroom.clients.policy import segment
from postroom.core.model.vocabulary import Kind, Priority


class _AsyncWebhooks(_AsyncConnection):
    async def remove_webhook(self, webhook_id: str) -> answers.Webhook:
        return cast(
            "answers.Webhook",
            await self._call("DELETE", f"/webhooks/{segment(webhook_id)}", repeatable=False),
        )

    async def resume_webhook(self, webhook_id: str) -> answers.Webhook:
        return cast("answers.Webhook", await self._call("POST", f"/webhooks/{segment(webhook_id)}/resume"))


class _AsyncAgentWebhooks(_AsyncWebhooks):
    async def add_webhook(
        self,
        url: str,
        *,
        window_seconds: float | None = None,
        senders: Sequence[str] | None = None,
        kinds: Sequence[Kind] | None = None,
        min_priority: Priority | None = None,
        thread: str | None = None,
    ) -> answers.Webhook:
        filters = {"from": senders, "kinds": kinds, "min_priority": min_priority, "thread": thread}
        body = {"url": url, "window_seconds": window_seconds, **filters}
        return cast("answers.Webhook", await self._call("POST", "/webhooks", body=body, repeatable=False))

    async def webhooks(self) -> list[answers.Webhook]:
        return cast("answers.Webhooks", await self._call("GET", "/webhooks"))["webhooks"]
