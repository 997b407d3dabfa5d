"""The operator's client."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from typing import Any, cast

from postroom import locating
from postroom.clients import answers, policy
from postroom.clients.asynchronous.reservations import _AsyncReservations
from postroom.clients.asynchronous.roster import _AsyncRoster
from postroom.clients.asynchronous.webhooks import _AsyncWebhooks
from postroom.clients.asynchronous.work import _AsyncWork
from postroom.clients.policy import message_path, segment
from postroom.core.model.vocabulary import (
    JobKind,
    Stage,
    View,
)


class AsyncOperator(_AsyncWork, _AsyncReservations, _AsyncWebhooks, _AsyncRoster):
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

    async def register(
        self, name: str, *, kind: str = "agent", overseer: bool = False
    ) -> answers.Credentials:
        body = {"name": name, "kind": kind, "overseer": overseer}
        return cast("answers.Credentials", await self._call("POST", "/agents", body=body, repeatable=False))

    async def replace_token(self, name: str) -> answers.Credentials:
        return cast("answers.Credentials", await self._call("POST", f"/agents/{segment(name)}/token"))

    async def disable(self, name: str) -> answers.Agent:
        return cast("answers.Agent", await self._call("POST", f"/agents/{segment(name)}/disable"))

    async def enable(self, name: str) -> answers.Agent:
        return cast("answers.Agent", await self._call("POST", f"/agents/{segment(name)}/enable"))

    async def purge(self, message_id: str | int) -> answers.Retracted:
        path = message_path(message_id)
        return cast("answers.Retracted", await self._call("DELETE", path, query={"purge": True}, timeout=330))

    async def erase_old_mail(self, older_than_seconds: float, *, dry_run: bool = True) -> answers.Erased:
        """Counts the finished mail of that age, or erases it. It returns when all is done, which may take hours."""
        body = {"older_than_seconds": older_than_seconds, "dry_run": dry_run}
        done = await self._call("POST", "/erase", body=body, timeout=7 * 86400, repeatable=dry_run)
        return cast("answers.Erased", done)

    async def status(self) -> answers.Status:
        return cast("answers.Status", await self._call("GET", "/status", timeout=policy.STATUS_SECONDS))

    async def start_job(
        self,
        kind: JobKind,
        view: View | None = None,
        *,
        limit: int | None = None,
        repair: bool = False,
    ) -> answers.Job:
        body = {"kind": kind, "view": view, "limit": limit, "repair": repair}
        return cast("answers.Job", await self._call("POST", "/jobs", body=body))

    async def job(self, job_id: str) -> answers.Job:
        return cast("answers.Job", await self._call("GET", f"/jobs/{segment(job_id)}"))

    async def jobs(self) -> list[answers.Job]:
        return cast("answers.Jobs", await self._call("GET", "/jobs"))["jobs"]

    async def dead_letters(self) -> AsyncIterator[answers.DeadLetter]:
        async for letter in self._every("/dead-letters", "dead_letters", {}):
            yield letter

    async def retry_dead_letters(self, stage: Stage | None = None, seq: int | None = None) -> answers.Retried:
        return cast(
            "answers.Retried",
            await self._call("POST", "/dead-letters/retry", body={"stage": stage, "seq": seq}),
        )

    async def console_link(self, name: str | None = None) -> str:
        """Not public: the URL that `postroom console` opens."""
        return self.url + str((await self._call("POST", "/console/links", body={"name": name}))["path"])

    async def import_records(
        self, records: Sequence[dict[str, Any]], *, dry_run: bool = False
    ) -> dict[str, Any]:
        """Not public: one batch of `postroom import`."""
        body = {"records": records, "dry_run": dry_run or None}
        return cast("dict[str, Any]", await self._call("POST", "/import", body=body))

    async def journal_entries(self, after: int = 0) -> AsyncIterator[dict[str, Any]]:
        """Not public: the record, up to whatever its end is when the reading gets there."""
        cursor = str(after)
        while cursor:
            page = await self._call("GET", "/journal", query={"cursor": cursor})
            for entry in page["entries"]:
                yield entry
            cursor = page["next_cursor"]

    async def upload_piece(self, upload_id: str, number: int) -> dict[str, Any]:
        """Not public: some of an upload's bytes, for an export."""
        path = f"/journal/uploads/{segment(upload_id)}"
        return cast("dict[str, Any]", await self._call("GET", path, query={"number": number}))
