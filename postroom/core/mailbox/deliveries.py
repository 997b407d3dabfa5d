"""Marking one's own deliveries."""

from typing import Any

from postroom.core import limits
from postroom.core.office import Office
from postroom.core.requests import Marking
from postroom.core.tokens import Caller
from postroom.core.wire import Marked, MarkResult


async def mark(office: Office, caller: Caller, marking: Marking) -> Marked:
    """Mark each id that can be. If none can, the first one's refusal is raised."""
    if marking.through_seq is not None:
        return {"count": await mark_through(office, caller, marking.mark, marking.through_seq)}
    ids = list(dict.fromkeys(marking.ids or ()))
    limits.check(office.settings, "max_page", "The number of `ids`", len(ids))
    results = [
        _result(one) for one in (await office.change("mark", caller, ids=ids, mark=marking.mark)).result
    ]
    return {"count": sum(result["ok"] for result in results), "results": results}


async def mark_through(
    office: Office, caller: Caller, mark: str, through_seq: int, *, stale_only: bool = False
) -> int:
    """In steps, so that a large inbox never holds up the journal."""
    count, after = 0, 0
    asked = {"mark": mark, "through": through_seq, "stale_only": stale_only}
    while after is not None:
        step = (await office.change("mark_through", caller, after=after, **asked)).result
        count, after = count + step["count"], step.get("last")
    return count


def _result(found: dict[str, Any]) -> MarkResult:
    if problem := found.get("problem"):
        return {"id": found["id"], "ok": False, "code": problem["code"], "detail": problem["detail"]}
    return {
        "id": found["id"],
        "ok": True,
        "state": found["state"],
        "freshness": found["freshness"],
        "archived": found.get("archived", False),
    }
