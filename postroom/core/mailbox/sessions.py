"""Attaching: the start of a session, where old work is told from new."""

from dataclasses import replace

from pydantic import Field

from postroom.core.mailbox import briefing, deliveries, messages, scripts
from postroom.core.mailbox.requests import AttachRequest
from postroom.core.mailbox.responses import Attached, Message
from postroom.core.model import limits
from postroom.core.operation import Call, Tool, ToolResult, Who, operation

_POLICY_MARKS = {"resume": "resumed", "quarantine": "quarantined", "abandon": "abandoned"}


class _ToolRequest(AttachRequest):
    new_session: bool = Field(False, description="Start afresh: open work becomes stale.")


async def _brief_a_model(call: Call, request: _ToolRequest) -> ToolResult:
    """The lists hold only ids, since the notice already describes each message."""
    found = await _attach(call, request, keep=not (request.new_session or request.session_key))
    lists = {
        "new": found["new"],
        "stale": found["stale"],
        "pending": found["pending"],
        "awaiting": found["awaiting"],
    }
    rest = {name: value for name, value in found.items() if name != "important"}
    return {
        **({"important": _ids(found["important"])} if found["important"] else {}),
        **rest,
        **{name: _ids(mail) for name, mail in lists.items()},
    }


def _ids(mail: list[Message]) -> list[str]:
    return [message["id"] for message in mail]


_TOOL = Tool(
    "attach",
    "Your briefing: important and new mail, stale and pending work, and what you await. Stale work is from an earlier "
    "session: never take it for the present request; settle it with mark_messages. With no arguments this continues "
    "the session. new_session, or a different session_key, starts a new one, which stale_policy applies to.",
    run=_brief_a_model,
)


@operation("POST /v1/attach", who=Who.AGENT, tool=_TOOL)
async def attach(call: Call, request: AttachRequest) -> Attached:
    """Start a session, unless `session_key` is the current one's, and tell new mail from stale work."""
    return await _attach(call, request, keep=False)


async def _attach(call: Call, request: AttachRequest, *, keep: bool) -> Attached:
    """With `keep`, a session is started only if the agent has none."""
    limits.check_label(call.settings, "session_key", request.session_key)
    reply = await call.change(
        scripts.attach_session(
            keep=keep,
            stale_after_ms=int(min(request.stale_after_seconds, 1e10) * 1000),
            session_key=request.session_key,
            mark=_POLICY_MARKS.get(request.stale_policy),
        )
    )
    start, decided = reply.result, 0
    if mark := start.get("mark"):
        # The steps name this session, so they stop if another replaces it meanwhile.
        call = replace(call, caller=replace(call.caller, session=start["session"]))
        decided = await deliveries.mark_through(call, mark, start["seq"], stale_only=True)
        reply = await call.change(scripts.attach_session(keep=True, marked=True))
    found, now_ms = reply.result, reply.now_ms
    attached: Attached = {
        "agent": found["agent"],
        "session": found["session"],
        "started": start["started"],
        "important": messages.shape_all(found["important"], now_ms, full=False),
        "new": messages.shape_all(found["new"], now_ms, full=False),
        "stale": messages.shape_all(found["stale"], now_ms, full=False),
        "pending": messages.shape_all(found["pending"], now_ms, full=False),
        "awaiting": messages.shape_all(found["awaiting"], now_ms, full=False),
        "counts": found["counts"],
        "notice": "",
    }
    attached["notice"] = briefing.notice(
        attached,
        asked=messages.shape_all(found["asked"], now_ms, full=False),
        previous_seen_seconds=(now_ms - start["previous_seen"]) / 1000
        if start.get("previous_seen")
        else None,
        decided=f"Your policy marked {decided} stale as {mark}." if decided else None,
    )
    return attached
