"""The clients' methods for reservations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from postroom.clients import answers
from postroom.clients.asynchronous.connection import _AsyncConnection
from postroom.clients.policy import segment


class _AsyncReservations(_AsyncConnection):
    """What both an agent and the operator may ask."""

    async def reservations(
        self, path: str | None = None, *, project: str | None = None
    ) -> list[answers.Reservation]:
        """A project's reservations, or those that touch `path`. `project` is as for `agents`."""
        query = {"path": path, "project": project}
        return [one async for one in self._every("/reservations", "reservations", query)]

    async def release(self, reservation_id: str | int) -> answers.Reservation:
        path = f"/reservations/{segment(str(reservation_id))}"
        return cast("answers.Reservation", await self._call("DELETE", path, repeatable=False))


class _AsyncAgentReservations(_AsyncReservations):
    async def reserve(
        self,
        paths: str | Sequence[str],
        *,
        ttl_seconds: float | None = None,
        shared: bool = False,
        reason: str | None = None,
        task: str | int | None = None,
    ) -> answers.Reserved:
        """Reserve these paths, or renew them. If any is held, raises Conflict with `extra["conflicts"]`."""
        body = {"paths": paths, "ttl_seconds": ttl_seconds, "shared": shared, "reason": reason, "task": task}
        return cast("answers.Reserved", await self._call("POST", "/reservations", body=body))
