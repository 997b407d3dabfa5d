"""Generated from ../asynchronous/webhooks.py by `make generate`: edit that file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from postroom.clients import answers
from postroom.clients.blocking.connection import _Connection
from postroom.clients.policy import segment
from postroom.core.model.vocabulary import Kind, Priority


class _Webhooks(_Connection):
    def remove_webhook(self, webhook_id: str) -> answers.Webhook:
        return cast(
            "answers.Webhook",
            self._call("DELETE", f"/webhooks/{segment(webhook_id)}", repeatable=False),
        )

    def resume_webhook(self, webhook_id: str) -> answers.Webhook:
        return cast("answers.Webhook", self._call("POST", f"/webhooks/{segment(webhook_id)}/resume"))


class _AgentWebhooks(_Webhooks):
    def add_webhook(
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
        return cast("answers.Webhook", self._call("POST", "/webhooks", body=body, repeatable=False))

    def webhooks(self) -> list[answers.Webhook]:
        return cast("answers.Webhooks", self._call("GET", "/webhooks"))["webhooks"]
