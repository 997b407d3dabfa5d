"""The pipeline's state, read afresh at each request."""

import asyncio

from postroom.core.errors import PostroomError
from postroom.core.journal.scripts import check_journal
from postroom.core.operation import Who, operation
from postroom.core.pipeline.health import Pulse
from postroom.core.pipeline.queues import QUEUES, STAGES
from postroom.core.pipeline.responses import StageStatus, Status
from postroom.core.pipeline.scripts import StageProgress, read_progress
from postroom.core.webhooks import subscriptions
from producer.services import ServiceCall

_TIMERS = [f"{queue}:timer" for queue in QUEUES]
_WARN_FULL, _REFUSE_FULL = 0.75, 0.9


@operation("GET /v1/status", who=Who.OPERATOR)
async def get_status(call: ServiceCall) -> Status:
    """The journal and every stage (operator)."""
    progress = (await call.read(read_progress(stages=STAGES))).result
    faults = []
    # `postroom up` reports under STAGE:cause what it knows and a worker cannot, such as a failed download.
    roles = (*QUEUES, "relay", *(f"{stage}:cause" for stage in STAGES), *_TIMERS)
    try:
        await call.change(check_journal())
    except PostroomError as error:
        faults.append(error.detail)
    try:
        pulses = await asyncio.to_thread(call.services.health.pulses, roles)
    except PostroomError as error:
        pulses = dict.fromkeys(roles, Pulse(0, None))
        faults.append(error.detail)
    stages = {name: _stage(name, progress["stages"][name], pulses) for name in STAGES}
    for queue in (queue for queue in QUEUES if queue not in STAGES):
        if not pulses[queue].processes:
            faults.append(f"No worker serves the {queue} queue.")
        elif problem := pulses[queue].problem:
            faults.append(f"The {queue} queue cannot work: {problem}")
    failing = [subscriptions.shape(route) for route in progress["failing"]]
    if failing:
        # One agent's dead receiver is no fault of the stage, so it leaves `ok` alone.
        named = ", ".join(f"{route['id']} of {route['agent']}" for route in failing[:5])
        stages["wake"]["detail"] += f" Webhooks that are failing ({len(failing)}): {named}."
    used, limit = progress["used"], progress["limit"]
    full = used / limit if limit else 0
    return {
        "ok": not faults and full < _REFUSE_FULL and all(stage["ok"] for stage in stages.values()),
        "journal": {"id": call.journal.id, "seq": progress["seq"], "used_bytes": used, "max_bytes": limit},
        "stages": stages,
        "failing_webhooks": failing,
        "warnings": [
            *faults,
            *filter(None, (pulses[role].problem for role in _TIMERS)),
            *([_fullness(full)] if full >= _WARN_FULL else []),
        ],
    }


def _fullness(full: float) -> str:
    return (
        f"The journal is {full:.0%} full, and sends are refused from {_REFUSE_FULL:.0%}. "
        "Raise POSTROOM_JOURNAL_MAX_MEMORY (maxmemory, on a Redis of your own) and restart."
    )


def _when_idle(owed: int) -> str:
    if owed:
        return (
            f"Messages that await a backfill: {owed}. If `postroom jobs` shows none, run `postroom backfill`."
        )
    return "Up to date."


def _stage(name: str, progress: StageProgress, pulses: dict[str, Pulse]) -> StageStatus:
    workers, relays, cause = pulses[name], pulses["relay"], pulses[f"{name}:cause"].problem
    lag, dead = progress["lag"], progress["dead"]
    faults = [workers.problem] if workers.problem else []
    if not workers.processes:
        faults.append(f"No {name} worker is running; the lag is {lag}.")
    if faults and cause:
        faults.append(cause)
    if not relays.processes:
        faults.append("No relay is running.")
    if dead:
        faults.append(f"Dead letters: {dead}. `postroom dead list` shows why.")
    return {
        "ok": not faults,
        "lag": lag,
        "dead": dead,
        "detail": " ".join(faults) or ("Catching up." if lag else _when_idle(progress["owed"])),
        "workers": workers.processes,
        "oldest_seconds": progress["oldest_ms"] / 1000,
    }
