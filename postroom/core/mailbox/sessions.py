"""Attaching: the start of a session, where old work is told from new."""

from collections.abc import Sequence
from dataclasses import replace

from postroom.core.journal import steps
from postroom.core.journal.script import Reply, ScriptCall
from postroom.core.mailbox import briefing, rendering, scripts
from postroom.core.mailbox.requests import AttachRequest
from postroom.core.mailbox.responses import Attached, Message
from postroom.core.model import limits
from postroom.core.operation import Call, Tool, ToolResult, Who, operation

_POLICY_MARKS = {"resume": "resumed", "quarantine": "quarantined", "abandon": "abandoned"}


class _ToolRequest(AttachRequest):
    new_session: bool = False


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
    "Your briefing: mail, open work and what you await. Stale work is from an earlier session: never take it for "
    "the present request; settle it with mark_messages. new_session or a different session_key starts afresh, and "
    "makes open work stale.",
    run=_brief_a_model,
)


@operation("POST /v1/attach", who=Who.AGENT, tool=_TOOL)
async def attach(call: Call, request: AttachRequest) -> Attached:
    """Start a session, unless `session_key` is the current one's, and tell new mail from stale work."""
    return await _attach(call, request, keep=False)


async def _attach(call: Call, request: AttachRequest, *, keep: bool) -> Attached:
    """With `keep`, a session is started only if the agent has none."""
    limits.check_label(call.settings, "session_key", request.session_key)
    mark = _POLICY_MARKS.get(request.stale_policy)
    start, reply = await _start(
        call,
        scripts.attach_session(
            keep=keep,
            stale_after_ms=int(min(request.stale_after_seconds, 1e10) * 1000),
            sends_per_minute=call.settings.sends_per_minute,
            session_key=request.session_key,
            mark=mark,
        ),
    )
    found = reply.result["report"]
    call, decided = _in_session(call, found["session"]), start.get("count")

    async def shape(listed: Sequence[scripts.Rendered]) -> list[Message]:
        return await rendering.complete(call, listed, reply, full=False)

    attached: Attached = {
        "agent": found["agent"],
        "session": found["session"],
        "started": "started" in start,
        "important": await shape(found["important"]),
        "new": await shape(found["new"]),
        "stale": await shape(found["stale"]),
        "pending": await shape(found["pending"]),
        "awaiting": await shape(found["awaiting"]),
        "counts": found["counts"],
        "notice": "",
    }
    attached["notice"] = briefing.notice(
        attached,
        asked=await shape(found["asked"]),
        previous_seen_seconds=(reply.now_ms - start["previous_seen"]) / 1000
        if start.get("previous_seen")
        else None,
        decided=f"Your policy marked {decided} stale as {mark}." if decided else None,
    )
    return attached


async def _start(
    call: Call, asked: ScriptCall[scripts.Attaching]
) -> tuple[scripts.Attaching, Reply[scripts.Attaching]]:
    """Gives how the session started, and the reply that has its report."""
    while True:
        reply = await call.change(asked)
        start = reply.result
        if "report" in start:
            return start, reply
        outcome = await steps.finish(call.journal, start)
        # Another attach may have started a session first. Then this one follows it.
        if "started" not in start or "session" in outcome:
            break
    if "session" in outcome:
        call = _in_session(call, outcome["session"])
    start["count"] = outcome.get("count", 0)
    return start, await call.change(scripts.attach_session(keep=True, marked=True))


def _in_session(call: Call, session: str) -> Call:
    return replace(call, caller=replace(call.caller, session=session))
