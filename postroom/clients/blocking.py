"""The blocking client. Generated from asynchronous.py by `make generate`: edit that file."""

from __future__ import annotations

import time
import uuid
from collections.abc import Iterator, Sequence
from datetime import datetime
from time import sleep
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

from postroom import locating
from postroom.clients import answers, policy
from postroom.clients.policy import segment
from postroom.core.errors import InvalidRequest, SetupError, TryLater, Unanswered, Unconfirmed
from postroom.core.model.vocabulary import (
    JobKind,
    Kind,
    Mark,
    Permission,
    Priority,
    Stage,
    StalePolicy,
    TaskState,
    View,
)
from postroom.home import Home

if TYPE_CHECKING:
    import httpx2


def _message_path(id_or_seq: str | int) -> str:
    return f"/messages/{segment(str(id_or_seq))}"


class _Connection:
    def __init__(self, url: str, token: str, home: locating.HomePath, retry_seconds: float) -> None:
        self.url = url
        self._home = home
        self._retry_seconds = retry_seconds
        self._headers = policy.headers(token)
        self._http = self._open(token)

    def _open(self, token: str) -> httpx2.Client | None:
        """A pool of connections. A subclass that has its own `_request` may do without."""
        import httpx2

        return httpx2.Client(**policy.http_options(self.url, token))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._http:
            self._http.close()

    def _request(
        self, method: str, path: str, query: dict[str, Any], content: bytes | None, timeout: float
    ) -> Any:
        import httpx2

        assert self._http
        try:
            response = self._http.request(
                method, path, params=query, content=content, headers=self._headers, timeout=timeout
            )
        except httpx2.TransportError as error:
            unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.PoolTimeout)
            raise policy.failure(self.url, method, connected=not unsent) from error
        return policy.result(str(response.url.copy_with(query=None)), response.status_code, response.content)

    def _call(
        self,
        method: str,
        path: str,
        *,
        query: dict[str, Any] | None = None,
        body: dict[str, Any] | None = None,
        repeatable: bool = True,
        timeout: float = policy.TIMEOUT_SECONDS,
    ) -> Any:
        """A request is tried again only if it surely had no effect, or is `repeatable`."""
        retries = policy.Retries(self._retry_seconds, repeatable=repeatable)
        content, params = policy.encode(body), policy.present(query)
        while True:
            try:
                return self._request(method, f"/v1{path}", params, content, timeout)
            except TryLater as error:
                sleep(retries.pause_after(self._explained(error)))

    def _explained(self, error: TryLater) -> TryLater:
        from postroom.clients import reachability

        try:
            return reachability.explain(Home.find(self._home), error)
        except SetupError:
            # A client that was given its URL and token needs no home, and no readable `.env`.
            return error

    def _every(self, path: str, items: str, query: dict[str, Any]) -> Iterator[Any]:
        cursor = None
        while True:
            page = self._call("GET", path, query=query | {"cursor": cursor})
            for item in page[items]:
                yield item
            if not (cursor := page["next_cursor"]):
                return


class Client(_Connection):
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
        self._longest_wait: float = 50

    def send(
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
        idempotency_key: str | None = None,
    ) -> answers.Sent:
        """Returns once the message is on disk. However often it is tried, it is stored once."""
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
            "idempotency_key": key,
        }
        try:
            return cast("answers.Sent", self._call("POST", "/messages", body=draft))
        except Unconfirmed as error:
            detail = f"{error.detail} Its idempotency key is {key}."
            raise Unconfirmed(detail, extra={"idempotency_key": key}) from error

    def get(
        self, message_id: str | int, *, body_offset: int | None = None, body_limit: int | None = None
    ) -> answers.Message:
        """One message, whole or with a range of its body, in characters. `body_chars` is the whole length."""
        query = {"body_offset": body_offset, "body_limit": body_limit}
        return cast("answers.Message", self._call("GET", _message_path(message_id), query=query))

    def page(
        self, *, limit: int | None = None, cursor: str | None = None, **filters: Unpack[answers.Filters]
    ) -> answers.Page:
        """One page of mail, newest first."""
        query = policy.listing(filters) | {"limit": limit, "cursor": cursor}
        return cast("answers.Page", self._call("GET", "/messages", query=query))

    def messages(self, **filters: Unpack[answers.Filters]) -> Iterator[answers.Message]:
        """Every message that matches, newest first, fetched a page at a time."""
        for message in self._every("/messages", "messages", policy.listing(filters)):
            yield message

    def mark(self, ids: str | int | Sequence[str | int], mark: Mark = "read") -> answers.Marked:
        return cast("answers.Marked", self._call("POST", "/messages/mark", body={"ids": ids, "as": mark}))

    def mark_through(self, seq: int, mark: Mark = "read") -> answers.Marked:
        """Mark all received mail up to a seq, passing over what cannot take that mark."""
        return cast(
            "answers.Marked",
            self._call("POST", "/messages/mark", body={"through_seq": seq, "as": mark}),
        )

    def retract(self, message_id: str | int) -> answers.Retracted:
        return cast("answers.Retracted", self._call("DELETE", _message_path(message_id)))

    def move_task(
        self,
        message_id: str | int,
        state: TaskState,
        *,
        note: str | None = None,
        expected: TaskState | None = None,
    ) -> answers.Task:
        """After Unconfirmed, `get` the task to see whether the move was made."""
        path, body = (
            f"{_message_path(message_id)}/task",
            {"state": state, "note": note, "expected": expected},
        )
        return cast("answers.Task", self._call("POST", path, body=body, repeatable=False))

    def attach(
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
        attached = cast("answers.Attached", self._call("POST", "/attach", body=body))
        self._headers["Postroom-Session"] = attached["session"]
        return attached

    def wait(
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
        deadline = time.monotonic() + timeout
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
        while True:
            seconds = round(max(0, min(deadline - time.monotonic(), self._longest_wait)), 3)
            try:
                waited: answers.Waited = self._call(
                    "GET",
                    "/wait",
                    query=query | {"timeout": seconds},
                    timeout=seconds + policy.TIMEOUT_SECONDS,
                )
            except InvalidRequest as error:
                if error.extra.get("limit") != "max_wait_seconds":
                    raise
                self._longest_wait = error.extra["allowed"]
                continue
            if waited["messages"] or time.monotonic() >= deadline:
                return waited

    def watch(
        self,
        *,
        after: int = 0,
        sender: str | None = None,
        min_priority: Priority | None = None,
        important: bool = False,
        passive: bool = False,
    ) -> Iterator[answers.Message]:
        """New mail as it comes, without end and through any outage. It marks nothing."""
        while True:
            try:
                waited = self.wait(
                    timeout=50,
                    after=after,
                    sender=sender,
                    min_priority=min_priority,
                    important=important,
                    passive=passive,
                )
            except TryLater:
                sleep(1)
                continue
            after = waited["next_after"]
            for message in waited["messages"]:
                yield message

    def ask(
        self,
        to: str | Sequence[str],
        subject: str,
        body: str = "",
        *,
        timeout: float = 300,
        priority: Priority | None = None,
        thread: str | None = None,
    ) -> answers.Message:
        """Send a question, and give the first reply to it, marked read.

        That is a `notice` if the last recipient sets the question aside or abandons it. At the timeout,
        Unanswered is raised.
        """
        deadline = time.monotonic() + timeout
        sent = self.send(to, subject, body, kind="question", priority=priority, thread=thread)
        expected, after = set(sent["recipients"]), 0
        while True:
            try:
                waited = self.wait(timeout=deadline - time.monotonic(), after=after, in_reply_to=sent["id"])
            except TryLater:
                waited = {"messages": [], "next_after": after}
                sleep(0.25)
            after = waited["next_after"]
            for reply in waited["messages"]:
                expected.discard(reply["from"])
                if "notice" not in reply or not expected:
                    self.mark(reply["id"])
                    return reply
            if time.monotonic() >= deadline:
                raise Unanswered(
                    f"{sent['id']} has had no reply in {timeout:g} s. It stays open.",
                    extra={"id": sent["id"]},
                )

    def permissions(self) -> answers.Permissions:
        return cast("answers.Permissions", self._call("GET", "/permissions"))

    def grant(self, scope: Permission, agent: str) -> answers.Permissions:
        return cast(
            "answers.Permissions", self._call("PUT", f"/permissions/{segment(scope)}/{segment(agent)}")
        )

    def revoke(self, scope: Permission, agent: str) -> answers.Permissions:
        return cast(
            "answers.Permissions",
            self._call("DELETE", f"/permissions/{segment(scope)}/{segment(agent)}"),
        )

    def search(
        self,
        query: str,
        *,
        limit: int | None = None,
        sender: str | None = None,
        thread: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
    ) -> answers.Found:
        body = {
            "query": query,
            "limit": limit,
            "from": sender,
            "thread": thread,
            "since": since,
            "until": until,
        }
        return cast("answers.Found", self._call("POST", "/search", body=body))

    def context(self, message_id: str | int) -> answers.Context:
        return cast("answers.Context", self._call("GET", f"{_message_path(message_id)}/context"))

    def topics(self, *, limit: int | None = None, cursor: str | None = None) -> answers.Topics:
        return cast("answers.Topics", self._call("GET", "/topics", query={"limit": limit, "cursor": cursor}))

    def topic(self, name: str, *, limit: int | None = None, cursor: str | None = None) -> answers.TopicMail:
        query = {"limit": limit, "cursor": cursor}
        return cast("answers.TopicMail", self._call("GET", f"/topics/{segment(name)}", query=query))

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

    def remove_webhook(self, webhook_id: str) -> answers.Webhook:
        return cast(
            "answers.Webhook",
            self._call("DELETE", f"/webhooks/{segment(webhook_id)}", repeatable=False),
        )

    def resume_webhook(self, webhook_id: str) -> answers.Webhook:
        return cast("answers.Webhook", self._call("POST", f"/webhooks/{segment(webhook_id)}/resume"))

    def agents(self) -> list[answers.Agent]:
        return cast("answers.Roster", self._call("GET", "/agents"))["agents"]


class Operator(_Connection):
    """What the operator's token may do."""

    def __init__(
        self,
        *,
        url: str | None = None,
        token: str | None = None,
        home: locating.HomePath = None,
        retry_seconds: float = 10,
    ) -> None:
        url = url or locating.url(home)
        super().__init__(url, token or locating.operator_token(home, url), home, retry_seconds)

    def register(self, name: str, *, kind: str = "agent", overseer: bool = False) -> answers.Credentials:
        body = {"name": name, "kind": kind, "overseer": overseer}
        return cast("answers.Credentials", self._call("POST", "/agents", body=body, repeatable=False))

    def replace_token(self, name: str) -> answers.Credentials:
        return cast("answers.Credentials", self._call("POST", f"/agents/{segment(name)}/token"))

    def disable(self, name: str) -> answers.Agent:
        return cast("answers.Agent", self._call("POST", f"/agents/{segment(name)}/disable"))

    def enable(self, name: str) -> answers.Agent:
        return cast("answers.Agent", self._call("POST", f"/agents/{segment(name)}/enable"))

    def agents(self) -> list[answers.Agent]:
        return cast("answers.Roster", self._call("GET", "/agents"))["agents"]

    def purge(self, message_id: str | int) -> answers.Retracted:
        path = _message_path(message_id)
        return cast("answers.Retracted", self._call("DELETE", path, query={"purge": True}, timeout=330))

    def status(self) -> answers.Status:
        return cast("answers.Status", self._call("GET", "/status", timeout=policy.STATUS_SECONDS))

    def start_job(
        self,
        kind: JobKind,
        view: View | None = None,
        *,
        limit: int | None = None,
        repair: bool = False,
    ) -> answers.Job:
        body = {"kind": kind, "view": view, "limit": limit, "repair": repair}
        return cast("answers.Job", self._call("POST", "/jobs", body=body))

    def job(self, job_id: str) -> answers.Job:
        return cast("answers.Job", self._call("GET", f"/jobs/{segment(job_id)}"))

    def jobs(self) -> list[answers.Job]:
        return cast("answers.Jobs", self._call("GET", "/jobs"))["jobs"]

    def dead_letters(self) -> Iterator[answers.DeadLetter]:
        for letter in self._every("/dead-letters", "dead_letters", {}):
            yield letter

    def retry_dead_letters(self, stage: Stage | None = None, seq: int | None = None) -> answers.Retried:
        return cast(
            "answers.Retried",
            self._call("POST", "/dead-letters/retry", body={"stage": stage, "seq": seq}),
        )

    def console_link(self, name: str | None = None) -> str:
        """Not public: the URL that `postroom console` opens."""
        return self.url + str((self._call("POST", "/console/links", body={"name": name}))["path"])

    def import_records(self, records: Sequence[dict[str, Any]], *, dry_run: bool = False) -> dict[str, Any]:
        """Not public: one batch of `postroom import`."""
        body = {"records": records, "dry_run": dry_run or None}
        return cast("dict[str, Any]", self._call("POST", "/import", body=body))

    def journal_entries(self) -> Iterator[dict[str, Any]]:
        """Not public: the record, up to whatever its end is when the reading gets there."""
        for entry in self._every("/journal", "entries", {}):
            yield entry
