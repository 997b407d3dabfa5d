"""Marking one's own deliveries."""

from collections.abc import Sequence
from typing import Any

from postroom.core.journal import steps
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
        return {"count": await _mark_through(call, request.mark, request.through_seq)}
    ids = list(dict.fromkeys(request.ids or ()))
    limits.check(call.settings, "max_page", "The number of `ids`", len(ids))
    results = [_result(one) for one in await _mark_each(call, request.mark, ids)]
    return {"count": sum(result["ok"] for result in results), "results": results}


async def _mark_each(call: Call, mark: str, ids: list[str]) -> Sequence[dict[str, Any]]:
    again, rate = False, call.settings.sends_per_minute
    while True:
        asked = scripts.mark_messages(ids=ids, mark=mark, sends_per_minute=rate, again=again)
        marks = (await steps.run_whole(call.change, asked)).result
        if "results" in marks:
            return marks["results"]
        await steps.finish(call.journal, marks)
        again = True


async def _mark_through(call: Call, mark: str, through_seq: int) -> int:
    """Gives how many changed."""
    asked = scripts.mark_through(
        mark=mark, through=through_seq, sends_per_minute=call.settings.sends_per_minute
    )
    count = 0
    while True:
        outcome = await steps.finish(call.journal, (await steps.run_whole(call.change, asked)).result)
        count += outcome.get("count", 0)
        # A new session stops the plan. Asking again is refused if this request names the old one.
        if "stopped" not in outcome:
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
