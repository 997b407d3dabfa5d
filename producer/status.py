"""The pipeline's state, read afresh at each request."""

import asyncio
import math
from collections.abc import Awaitable
from typing import TypeVar

from postroom.core.errors import PostroomError, TryLater
from postroom.core.journal.scripts import check_journal
from postroom.core.operation import Who, operation
from postroom.core.pipeline.health import Pulse
from postroom.core.pipeline.parts import Parts
from postroom.core.pipeline.queues import LANES, MOVING, QUEUES, STAGES
from postroom.core.pipeline.responses import DatabaseStatus, JournalStatus, StageStatus, Status
from postroom.core.pipeline.scripts import Progress, StageProgress, read_progress
from postroom.core.webhooks import subscriptions
from producer import faults, fullness, old_mail
from producer.services import ServiceCall

_TIMERS = [f"{queue}:timer" for queue in QUEUES]
_LANES = [f"index:{kind}" for kind in LANES]
# `postroom up` reports under STAGE:cause what it knows and a worker cannot, such as a failed download.
_ROLES = (*QUEUES, "relay", "flower", MOVING, *(f"{stage}:cause" for stage in STAGES), *_TIMERS, *_LANES)
# The journal and the broker are asked at the same time, and the database as soon as the journal has been read.
_PATIENCE_SECONDS = 5

T = TypeVar("T")


@operation("GET /v1/status", who=Who.OPERATOR)
async def get_status(call: ServiceCall) -> Status:
    """The journal, the database, every stage, and each part that is at fault (operator)."""
    known = faults.parts_of(call.settings)
    replicas = ", or its replicas," if call.settings.min_replicas else ""
    read, written, heard = await asyncio.gather(
        _read_stores(call),
        _ask(call.change(check_journal()), f"The journal{replicas} has not confirmed a write"),
        _ask(asyncio.to_thread(call.services.health.pulses, _ROLES), "The broker has not answered"),
    )
    if isinstance(read, PostroomError):
        raise _without_journal(read, known)
    progress, checked = read
    found = (
        [faults.fault(known.part("journal"), written.detail)] if isinstance(written, PostroomError) else []
    )
    if isinstance(heard, PostroomError):
        found.append(faults.fault(known.part("broker"), heard.detail))
        pulses = None
    else:
        found += faults.among(pulses := heard, call.settings)
    if checked.error:
        found.append(
            faults.of_database(checked.error, call.settings, has_old_mail=progress["moved_version"] > 0)
        )
    # The move needs the journal too, and merely waits while that is at fault.
    elif pulses and not isinstance(written, PostroomError):
        found += filter(None, [faults.of_move(pulses, call.settings)])
    stages = {name: _stage(name, progress["stages"][name], pulses) for name in STAGES}
    failing = await subscriptions.failing(call) if progress["failing"] else []
    if failing:
        # One agent's dead receiver is no fault of the stage, so it leaves `ok` alone.
        named = ", ".join(f"{route['id']} of {route['agent']}" for route in failing[:5])
        stages["wake"]["detail"] += f" Webhooks that are failing ({len(failing)}): {named}."
    journal: JournalStatus = {
        "id": call.journal.id,
        "seq": progress["seq"],
        "used_bytes": progress["used"],
        "max_bytes": progress["limit"],
    }
    database: DatabaseStatus | None = None
    if call.database:
        journal["messages"] = progress["messages"]
        database = {
            "kind": call.database.kind,
            "ok": all(fault["part"] != "database" for fault in found),
            "messages": progress["moved_messages"],
            "moved_through": progress["moved_through"],
            "used_bytes": checked.used_bytes,
        }
    return {
        "ok": not (found or fullness.refuses_mail(progress)) and all(one["ok"] for one in stages.values()),
        "faults": found,
        "journal": journal,
        "database": database,
        "stages": stages,
        "failing_webhooks": failing,
        "warnings": [
            *map(faults.sentence, found),
            *filter(None, (pulses[role].problem for role in _TIMERS if pulses)),
            *filter(None, [fullness.warning(progress, database, pulses)]),
        ],
    }


async def _ask(question: Awaitable[T], silence: str) -> T | PostroomError:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            return await question
    except TimeoutError:
        return TryLater(f"{silence} in {_PATIENCE_SECONDS} s.")
    except PostroomError as error:
        return error


async def _read_stores(call: ServiceCall) -> tuple[Progress, old_mail.Finding] | PostroomError:
    read = await _ask(call.read(read_progress(stages=STAGES)), "The journal has not answered")
    if isinstance(read, PostroomError):
        return read
    return read.result, await old_mail.examine(call, read.result)


def _without_journal(error: PostroomError, known: Parts) -> PostroomError:
    """There is no seq or lag to give, so the answer is a problem, which names the part as a status would."""
    if error.code not in ("journal_down", TryLater.code):
        return error
    found = faults.fault(known.part("journal"), error.detail)
    return TryLater(faults.sentence(found), code="journal_down", extra={"ok": False, "faults": [found]})


def _when_idle(progress: StageProgress) -> str:
    owed = progress["owed"] + progress.get("failed", 0)
    if progress["has_gap"]:
        return f"Messages that await a backfill: at most {owed}. The backfill starts by itself."
    if owed:
        return (
            f"Messages that await a backfill: {owed}. If `postroom jobs` shows none, run `postroom backfill`."
        )
    return "Up to date."


def _obstacles(name: str, lag: int, pulses: dict[str, Pulse]) -> list[str]:
    workers, cause = pulses[name], pulses[f"{name}:cause"].problem
    reports = [workers.problem, *(pulses[role].problem for role in _LANES if name == "index")]
    found = [one.text for one in workers.troubles] or [problem for problem in reports if problem]
    if not workers.processes:
        found.append(f"No {name} worker is running; the lag is {lag}.")
    if found and cause:
        found.append(cause)
    if not pulses["relay"].processes:
        found.append("No relay is running.")
    return list(dict.fromkeys(found))


def _stage(name: str, progress: StageProgress, pulses: dict[str, Pulse] | None) -> StageStatus:
    lag, dead = progress["lag"], progress["dead"]
    obstacles = _obstacles(name, lag, pulses) if pulses else ["It waits for the broker."]
    if dead:
        obstacles.append(f"Dead letters: {dead}. `postroom dead list` shows why.")
    status: StageStatus = {
        "ok": not obstacles,
        "lag": lag,
        "dead": dead,
        "detail": " ".join(obstacles) or ("Catching up." if lag else _when_idle(progress)),
        "workers": pulses[name].processes if pulses else 0,
        "oldest_seconds": progress["oldest_ms"] / 1000,
    }
    return _with_backlog(status, progress, stalled=len(obstacles) > bool(dead)) if name == "index" else status


def _with_backlog(status: StageStatus, progress: StageProgress, *, stalled: bool) -> StageStatus:
    words, vectors = progress["owed"], progress["owed"] + progress["unembedded"] + progress["failed"]
    seconds = None if vectors else 0.0
    if vectors and not stalled and not progress["has_strays"] and "chunk_ms" in progress:
        seconds = round(progress["chunks"] * progress["chunk_ms"] / 1000, 1)
    detail = status["detail"]
    if progress["unembedded"]:
        left = f", for about {_roughly(seconds)}" if seconds else ""
        count = f"{'at most ' * progress['has_strays']}{progress['unembedded']}"
        waiting = f"Messages found by their words alone, until they are embedded: {count}{left}."
        detail = waiting if status["ok"] and not words else f"{detail} {waiting}"
    return {
        **status,
        "detail": detail,
        "keywords_owed": words,
        "vectors_owed": vectors,
        "seconds_left": seconds,
    }


def _roughly(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 120 else f"{seconds / 60:.0f} min"
