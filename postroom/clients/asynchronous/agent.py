"""An agent's client."""

from __future__ import annotations

import time
import uuid
from asyncio import sleep
from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Any, Unpack, cast

from postroom import locating
from postroom.clients import answers, policy
from postroom.clients.asynchronous.attachments import _AsyncAttachments
from postroom.clients.asynchronous.reservations import _AsyncAgentReservations
from postroom.clients.asynchronous.roster import _AsyncRoster
from postroom.clients.asynchronous.webhooks import _AsyncAgentWebhooks
from postroom.clients.asynchronous.work import _AsyncAgentWork
from postroom.clients.policy import message_path, segment
from postroom.core.errors import TryLater, Unanswered
from postroom.core.model.vocabulary import Kind, Mark, Permission, Priority, StalePolicy


class AsyncClient(
    _AsyncAgentWork, _AsyncAgentReservations, _AsyncAgentWebhooks, _AsyncRoster, _AsyncAttachments
):
    """One agent's mailbox. What is left out is found as the CLI finds it: in the environment, then the home."""

    def __init__(
        self,
        agent: str | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        home: locating.HomePath = None,
        retry_seconds: float = 10,
    ) -> None:
        url = url or locating.url(home)
        super().__init__(url, token or locating.agent_token(home, url, agent), home, retry_seconds)

    async def send(
        self,
        to: str | Sequence[str] | None = None,
        subject: str | None = None,
        body: str = "",
        *,
        kind: Kind | None = None,
        priority: Priority | None = None,
        in_reply_to: str | int | None = None,
        thread: str | None = None,
        concepts: Sequence[str] | None = None,
        tickets: Sequence[str] | None = None,
        sessions: Sequence[str] | None = None,
        wake: bool | None = None,
        expires_at: datetime | str | None = None,
        deliver_at: datetime | str | None = None,
        depends_on: str | int | Sequence[str | int] | None = None,
        lease_seconds: float | None = None,
        cc: str | Sequence[str] | None = None,
        reply_all: bool = False,
        forward: str | int | None = None,
        supersedes: str | int | None = None,
        attachments: answers.Attachable | Sequence[answers.Attachable] | None = None,
        idempotency_key: str | None = None,
    ) -> answers.Sent:
        """Returns once the message is on disk. However often it is tried, it is stored once.

        Each of `attachments` is a file's path, or what `upload` gave.
        """
        key = idempotency_key or uuid.uuid4().hex
        draft = {
            "to": to,
            "subject": subject,
            "body": body,
            "kind": kind,
            "priority": priority,
            "in_reply_to": in_reply_to,
            "thread": thread,
            "concepts": concepts,
            "tickets": tickets,
            "sessions": sessions,
            "wake": wake,
            "expires_at": expires_at,
            "deliver_at": deliver_at,
            "depends_on": depends_on,
            "lease_seconds": lease_seconds,
            "cc": cc or None,
            "reply_all": reply_all or None,
            "forward": forward,
            "supersedes": supersedes,
            "attachments": await self._upload_ids(attachments) if attachments else None,
            "idempotency_key": key,
        }
        with policy.naming_key(key):
            return cast("answers.Sent", await self._call("POST", "/messages", body=draft))

    async def get(
        self, message_id: str | int, *, body_offset: int | None = None, body_limit: int | None = None
    ) -> answers.Message:
        """One message, whole or with a range of its body, in characters. `body_chars` is the whole length."""
        query = {"body_offset": body_offset, "body_limit": body_limit}
        return cast("answers.Message", await self._call("GET", message_path(message_id), query=query))

    async def page(
        self, *, limit: int | None = None, cursor: str | None = None, **filters: Unpack[answers.Filters]
    ) -> answers.Page:
        """One page of mail, newest first."""
        query = policy.listing(filters) | {"limit": limit, "cursor": cursor}
        return cast("answers.Page", await self._call("GET", "/messages", query=query))

    async def messages(self, **filters: Unpack[answers.Filters]) -> AsyncIterator[answers.Message]:
        """Every message that matches, newest first, fetched a page at a time."""
        async for message in self._every("/messages", "messages", policy.listing(filters)):
            yield message

    async def mark(self, ids: str | int | Sequence[str | int], mark: Mark = "read") -> answers.Marked:
        return cast(
            "answers.Marked", await self._call("POST", "/messages/mark", body={"ids": ids, "as": mark})
        )

    async def mark_through(self, seq: int, mark: Mark = "read") -> answers.Marked:
        """Mark all received mail up to a seq, passing over what cannot take that mark."""
        return cast(
            "answers.Marked",
            await self._call("POST", "/messages/mark", body={"through_seq": seq, "as": mark}),
        )

    async def retract(self, message_id: str | int) -> answers.Retracted:
        return cast("answers.Retracted", await self._call("DELETE", message_path(message_id)))

    async def attach(
        self,
        session_key: str | None = None,
        *,
        stale_policy: StalePolicy | None = None,
        stale_after_seconds: float | None = None,
    ) -> answers.Attached:
        """Start a session. Once another replaces it, this client's calls raise Conflict until it attaches again."""
        self._headers.pop("Postroom-Session", None)
        # With a key, a second try cannot start a second session, which would make the first one's new mail old.
        key = session_key or uuid.uuid4().hex
        body = {"session_key": key, "stale_policy": stale_policy, "stale_after_seconds": stale_after_seconds}
        attached = cast("answers.Attached", await self._call("POST", "/attach", body=body))
        self._headers["Postroom-Session"] = attached["session"]
        return attached

    async def wait(
        self,
        *,
        timeout: float = 30,
        after: int = 0,
        sender: str | None = None,
        in_reply_to: str | int | None = None,
        limit: int | None = None,
        min_priority: Priority | None = None,
        important: bool = False,
        passive: bool = False,
    ) -> answers.Waited:
        """New mail, oldest first, or none after `timeout` seconds, which may be longer than the API allows.

        A `passive` wait is a watcher's: it shows the agent as connected, and is not its session's call.
        """
        query = {
            "after": after,
            "from": sender,
            "in_reply_to": in_reply_to,
            "limit": limit,
            "min_priority": min_priority,
            # Left out when false, since an older server refuses a name that it does not know.
            "important": important or None,
            "passive": passive or None,
        }

        async def ask(seconds: float) -> Any:
            patience = seconds + policy.TIMEOUT_SECONDS
            return await self._call("GET", "/wait", query=query | {"timeout": seconds}, timeout=patience)

        return cast("answers.Waited", await self._poll(ask, "messages", timeout))

    async def watch(
        self,
        *,
        after: int = 0,
        sender: str | None = None,
        min_priority: Priority | None = None,
        important: bool = False,
        passive: bool = False,
    ) -> AsyncIterator[answers.Message]:
        """New mail as it comes, without end and through any outage. It marks nothing."""
        while True:
            try:
                waited = await self.wait(
                    timeout=50,
                    after=after,
                    sender=sender,
                    min_priority=min_priority,
                    important=important,
                    passive=passive,
                )
            except TryLater:
                await sleep(1)
                continue
            after = waited["next_after"]
            for message in waited["messages"]:
                yield message

    async def ask(
        self,
        to: str | Sequence[str],
        subject: str,
        body: str = "",
        *,
        timeout: float = 300,
        priority: Priority | None = None,
        thread: str | None = None,
        cc: str | Sequence[str] | None = None,
        supersedes: str | int | None = None,
        attachments: answers.Attachable | Sequence[answers.Attachable] | None = None,
    ) -> answers.Message:
        """Send a question, and give the first reply to it, marked read.

        That is a `notice` if the last recipient sets the question aside or abandons it. At the timeout,
        Unanswered is raised. A reply from one who has only a copy is left unread.
        """
        deadline = time.monotonic() + timeout
        sent = await self.send(
            to,
            subject,
            body,
            kind="question",
            priority=priority,
            thread=thread,
            cc=cc,
            supersedes=supersedes,
            attachments=attachments,
        )
        expected, copied, after = set(sent["recipients"]), set[str](), 0
        while True:
            try:
                waited = await self.wait(
                    timeout=deadline - time.monotonic(), after=after, in_reply_to=sent["id"]
                )
                if cc and waited["messages"]:
                    copied = await self._copied(sent["id"])
            except TryLater:
                waited = {"messages": [], "next_after": after}
                await sleep(0.25)
            after = waited["next_after"]
            for reply in waited["messages"]:
                expected.discard(reply["from"])
                if reply["from"] not in copied and ("notice" not in reply or expected <= copied):
                    await self.mark(reply["id"])
                    return reply
            if time.monotonic() >= deadline:
                raise Unanswered(
                    f"{sent['id']} has had no reply in {timeout:g} s. It stays open.",
                    extra={"id": sent["id"]},
                )

    async def _copied(self, message_id: str) -> set[str]:
        receipts = (await self.get(message_id, body_limit=0)).get("receipts", ())
        return {receipt["agent"] for receipt in receipts if receipt.get("copy")}

    async def permissions(self) -> answers.Permissions:
        return cast("answers.Permissions", await self._call("GET", "/permissions"))

    async def grant(self, scope: Permission, agent: str) -> answers.Permissions:
        return cast(
            "answers.Permissions", await self._call("PUT", f"/permissions/{segment(scope)}/{segment(agent)}")
        )

    async def revoke(self, scope: Permission, agent: str) -> answers.Permissions:
        return cast(
            "answers.Permissions",
            await self._call("DELETE", f"/permissions/{segment(scope)}/{segment(agent)}"),
        )

    async def search(
        self,
        query: str,
        *,
        limit: int | None = None,
        sender: str | None = None,
        thread: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        kind: Kind | None = None,
        group: str | None = None,
    ) -> answers.Found:
        body = {
            "query": query,
            "limit": limit,
            "from": sender,
            "thread": thread,
            "since": since,
            "until": until,
            "kind": kind,
            "group": group,
        }
        return cast("answers.Found", await self._call("POST", "/search", body=body))

    async def context(self, message_id: str | int) -> answers.Context:
        return cast("answers.Context", await self._call("GET", f"{message_path(message_id)}/context"))

    async def topics(self, *, limit: int | None = None, cursor: str | None = None) -> answers.Topics:
        return cast(
            "answers.Topics", await self._call("GET", "/topics", query={"limit": limit, "cursor": cursor})
        )

    async def topic(
        self, name: str, *, limit: int | None = None, cursor: str | None = None
    ) -> answers.TopicMail:
        query = {"limit": limit, "cursor": cursor}
        return cast("answers.TopicMail", await self._call("GET", f"/topics/{segment(name)}", query=query))
