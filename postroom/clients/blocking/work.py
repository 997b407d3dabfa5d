"""Generated from ../asynchronous/work.py by `make generate`: edit that file."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Any, cast

from postroom.clients import answers, policy
from postroom.clients.blocking.connection import _Connection
from postroom.clients.policy import message_path
from postroom.core.model.vocabulary import TaskState


class _Work(_Connection):
    """What both an agent and the operator may ask."""

    def move_task(
        self,
        message_id: str | int,
        state: TaskState,
        *,
        note: str | None = None,
        expected: TaskState | None = None,
        to: str | Sequence[str] | None = None,
        lease_seconds: float | None = None,
        attempt: int | None = None,
    ) -> answers.Task:
        """After Unconfirmed, `get` the task to see whether the move was made."""
        body = {
            "state": state,
            "note": note,
            "expected": expected,
            "to": to,
            "lease_seconds": lease_seconds,
            "attempt": attempt,
        }
        path = f"{message_path(message_id)}/task"
        return cast("answers.Task", self._call("POST", path, body=body, repeatable=False))

    def tasks(self, *, since: datetime | str | None = None, limit: int | None = None) -> answers.Board:
        """The open tasks that you may read, by what they wait for, and those that have ended `since`."""
        query = {"since": since, "limit": limit}
        return cast("answers.Board", self._call("GET", "/tasks", query=query))


class _AgentWork(_Work):
    def claim(
        self,
        *,
        timeout: float = 30,
        lease_seconds: float | None = None,
        senders: str | Sequence[str] | None = None,
        heartbeats: bool = False,
        idempotency_key: str | None = None,
    ) -> answers.Claimed:
        """Claim your next ready task, waiting up to `timeout` seconds. However often it is tried, it claims one."""
        key = idempotency_key or uuid.uuid4().hex
        body = {
            "lease_seconds": lease_seconds,
            "from": senders,
            "heartbeats": heartbeats or None,
            "idempotency_key": key,
        }

        def ask(seconds: float) -> Any:
            patience = seconds + policy.TIMEOUT_SECONDS
            return self._call("POST", "/tasks/claim", body=body | {"timeout": seconds}, timeout=patience)

        with policy.naming_key(key):
            return cast("answers.Claimed", self._poll(ask, "task", timeout))

    def heartbeat(self, message_id: str | int, attempt: int) -> answers.Task:
        """Renew the lease of a claim. Raises Conflict once that claim is over."""
        path = f"{message_path(message_id)}/heartbeat"
        return cast("answers.Task", self._call("POST", path, body={"attempt": attempt}))
