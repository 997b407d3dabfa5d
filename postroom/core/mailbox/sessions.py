"""Attaching: the start of a session, where old work is told from new."""

import dataclasses

from postroom.core import briefing, deliveries, limits, messages
from postroom.core.office import Office
from postroom.core.requests import Attaching
from postroom.core.tokens import Caller
from postroom.core.wire import Attached

_POLICY_MARKS = {"resume": "resumed", "quarantine": "quarantined", "abandon": "abandoned"}


async def attach(office: Office, caller: Caller, attaching: Attaching, *, keep: bool = False) -> Attached:
    """With `keep`, a session is started only if the agent has none."""
    limits.check_label(office.settings, "session_key", attaching.session_key)
    after_ms = int(min(attaching.stale_after_seconds, 1e10) * 1000)
    asked = {"session_key": attaching.session_key, "mark": _POLICY_MARKS.get(attaching.stale_policy)}
    reply = await office.change("attach", caller, stale_after_ms=after_ms, keep=keep, **asked)
    start, decided = reply.result, 0
    if mark := start.get("mark"):
        caller = dataclasses.replace(caller, session=start["session"])
        decided = await deliveries.mark_through(office, caller, mark, start["seq"], stale_only=True)
        reply = await office.change("attach", caller, keep=True, marked=True)
    found, now_ms = reply.result, reply.now_ms
    attached: Attached = {
        "agent": found["agent"],
        "session": found["session"],
        "started": start["started"],
        "new": messages.shape_all(found["new"], now_ms, full=False),
        "stale": messages.shape_all(found["stale"], now_ms, full=False),
        "pending": messages.shape_all(found["pending"], now_ms, full=False),
        "awaiting": messages.shape_all(found["awaiting"], now_ms, full=False),
        "counts": found["counts"],
        "notice": "",
    }
    attached["notice"] = briefing.notice(
        attached,
        previous_seen_seconds=(now_ms - start["previous_seen"]) / 1000
        if start.get("previous_seen")
        else None,
        decided=f"Your policy marked {decided} stale as {mark}." if decided else None,
    )
    return attached
