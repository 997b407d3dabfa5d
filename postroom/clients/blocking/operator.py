"""Generated from ../asynchronous/operator.py by `make generate`: edit that file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, cast

from postroom import locating
from postroom.clients import answers, policy
from postroom.clients.blocking.reservations import _Reservations
from postroom.clients.blocking.roster import _Roster
from postroom.clients.blocking.webhooks import _Webhooks
from postroom.clients.blocking.work import _Work
from postroom.clients.policy import message_path, segment
from postroom.core.model.vocabulary import (
    JobKind,
    Stage,
    View,
)


class Operator(_Work, _Reservations, _Webhooks, _Roster):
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

    def purge(self, message_id: str | int) -> answers.Retracted:
        path = message_path(message_id)
        return cast("answers.Retracted", self._call("DELETE", path, query={"purge": True}, timeout=330))

    def erase_old_mail(self, older_than_seconds: float, *, dry_run: bool = True) -> answers.Erased:
        """Counts the finished mail of that age, or erases it. It returns when all is done, which may take hours."""
        body = {"older_than_seconds": older_than_seconds, "dry_run": dry_run}
        done = self._call("POST", "/erase", body=body, timeout=7 * 86400, repeatable=dry_run)
        return cast("answers.Erased", done)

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

    def journal_entries(self, after: int = 0) -> Iterator[dict[str, Any]]:
        """Not public: the record, up to whatever its end is when the reading gets there."""
        cursor = str(after)
        while cursor:
            page = self._call("GET", "/journal", query={"cursor": cursor})
            for entry in page["entries"]:
                yield entry
            cursor = page["next_cursor"]

    def upload_piece(self, upload_id: str, number: int) -> dict[str, Any]:
        """Not public: some of an upload's bytes, for an export."""
        path = f"/journal/uploads/{segment(upload_id)}"
        return cast("dict[str, Any]", self._call("GET", path, query={"number": number}))
