"""Importing history: mail that was sent elsewhere, which keeps its sender and time and is never new."""

from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NotRequired

import orjson
from pydantic import Field
from typing_extensions import TypedDict

from postroom.core.config.settings import Settings
from postroom.core.errors import InvalidRequest, TryLater
from postroom.core.journal.script import without_nones
from postroom.core.mailbox import drafts, scripts
from postroom.core.mailbox.import_record import message_id, parse
from postroom.core.mailbox.requests import Draft
from postroom.core.model import times
from postroom.core.model.fields import Request
from postroom.core.model.names import BROADCAST
from postroom.core.operation import Call, Who, operation
from postroom.core.pipeline.job_state import backfill_of

MAX_RECORDS = 500
_SCRIPT_RECORDS = 50
_SCRIPT_BYTES = 2**18
_SCRIPT_AUDIENCE = 200


class Batch(Request):
    records: list[dict[str, Any]] = Field(
        max_length=MAX_RECORDS, description="As docs/import.md describes them, parents before their replies."
    )
    dry_run: bool = Field(False, description="Only check each record against the limits and earlier imports.")


class Result(TypedDict):
    status: Literal["imported", "duplicate", "refused"]
    id: NotRequired[str]
    detail: NotRequired[str]
    missing_parent: NotRequired[bool]


class Imported(TypedDict):
    results: list[Result]
    registered: list[str]


@dataclass(slots=True)
class _Prepared:
    args: dict[str, Any]
    text: bytes
    # Those of its audience that may not be registered yet.
    audience: list[str]


@operation("POST /v1/import", who=Who.OPERATOR)
async def import_records(call: Call, batch: Batch) -> Imported:
    """Import history, and start its backfill (operator). Each record gets a result, and a repeat doubles nothing."""
    waiting = deque(_prepare(call.settings, fields) for fields in batch.records)
    done: Imported = {"results": [], "registered": []}
    while waiting:
        if isinstance(first := waiting[0], InvalidRequest):
            done["results"].append({"status": "refused", "detail": first.detail})
            waiting.popleft()
            continue
        step = _next_step(waiting)
        script = scripts.import_records(
            *(one.text for one in step),
            records=[_arguments(one) for one in step],
            job=backfill_of("index"),
            dry_run=batch.dry_run,
        )
        try:
            reply = await call.change(script)
        except TryLater as error:
            # The caller also gets the results so far. They go in a copy, as a whole batch of requests shares the error.
            raise type(error)(
                error.detail, code=error.code, status=error.status, extra={**error.extra, **done}
            ) from error
        done["registered"] += reply.result["registered"]
        for one, result in zip(step, reply.result["results"], strict=False):
            if result["status"] == "partial":
                del one.audience[:_SCRIPT_AUDIENCE]
            else:
                done["results"].append(result | {"id": one.args["message"]["id"]})
                waiting.popleft()
    return done


def _arguments(record: _Prepared) -> dict[str, Any]:
    partial = len(record.audience) > _SCRIPT_AUDIENCE
    return record.args | {"audience": record.audience[:_SCRIPT_AUDIENCE], "partial": partial}


def _next_step(waiting: deque[_Prepared | InvalidRequest]) -> list[_Prepared]:
    """The records for one script. A partial one is the last, since no record may overtake it."""
    step: list[_Prepared] = []
    size = 0
    for one in islice(waiting, _SCRIPT_RECORDS):
        if isinstance(one, InvalidRequest):
            break
        size += len(one.text) + len(orjson.dumps(_arguments(one)))
        if step and size > _SCRIPT_BYTES:
            break
        step.append(one)
        if len(one.audience) > _SCRIPT_AUDIENCE:
            break
    return step


def _prepare(settings: Settings, fields: dict[str, Any]) -> _Prepared | InvalidRequest:
    try:
        record = parse(fields)
        draft = Draft.model_construct(
            **record.model_dump(include={"to", "subject", "body", "kind", "priority", "thread"}),
            concepts=record.concepts,
            tickets=record.tickets,
            in_reply_to=record.in_reply_to and message_id(record.source, record.in_reply_to),
        )
        text = drafts.stored_text(settings, draft)
    except InvalidRequest as error:
        return error
    message = drafts.stored_fields(draft) | {
        "id": message_id(record.source, record.id or record.content_id()),
        "from": record.sender,
        "to": record.to,
        "sent_at": record.sent_at and times.to_ms(record.sent_at),
        "fingerprint": record.fingerprint(),
    }
    args: dict[str, Any] = {
        "message": without_nones(message),
        "state": record.state.get(BROADCAST, "unread"),
        "states": record.state,
        "inherits_subject": record.subject is None,
    }
    if record.kind == "answer" and record.in_reply_to:
        # An AMQ reply to a `todo` may be here as a task: from the first release, or from a folder without its parent.
        args["former_fingerprint"] = record.model_copy(update={"kind": "task"}).fingerprint()
    return _Prepared(args, text, [name for name in record.audience if name != record.sender])
