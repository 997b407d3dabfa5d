"""Marking one's own deliveries."""

from typing import Any

from postroom.core.mailbox import scripts
from postroom.core.mailbox.requests import MarkRequest
from postroom.core.mailbox.responses import Marked, MarkResult
from postroom.core.model import limits
from postroom.core.operation import Call, Tool, Who, operation


@operation(
    "POST /v1/messages/mark",
    who=Who.AGENT,
    tool=Tool(
        "mark_messages",
        "Reading marks nothing, so mark the mail that you have dealt with, by ids or all through_seq. For stale work: "
        "resumed (still wanted), done (not for tasks), quarantined (set aside) or abandoned (not doing it); the last "
        "two tell the sender.",
    ),
)
async def mark(call: Call, request: MarkRequest) -> Marked:
    """Mark your own deliveries. If no id can be marked, the answer is the first one's problem."""
    if request.through_seq is not None:
        return {"count": await mark_through(call, request.mark, request.through_seq)}
    ids = list(dict.fromkeys(request.ids or ()))
    limits.check(call.settings, "max_page", "The number of `ids`", len(ids))
    reply = await call.change(scripts.mark_messages(ids=ids, mark=request.mark))
    results = [_result(one) for one in reply.result]
    return {"count": sum(result["ok"] for result in results), "results": results}


async def mark_through(call: Call, mark: str, through_seq: int, *, stale_only: bool = False) -> int:
    """Gives how many changed. It works in steps, so that a large inbox never holds up the journal."""
    count, after = 0, 0
    while True:
        asked = scripts.mark_through(mark=mark, after=after, through=through_seq, stale_only=stale_only)
        step = (await call.change(asked)).result
        count += step["count"]
        if "last" not in step:
            return count
        after = step["last"]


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
