"""Importing history: mail that was sent elsewhere, which keeps its sender and time and is never new."""

from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NotRequired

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

MAX_RECORDS = 500
_SCRIPT_RECORDS = 50


class Batch(Request):
    records: list[dict[str, Any]] = Field(
        max_length=MAX_RECORDS, description="As docs/import.md describes them, parents before their replies."
    )


class Result(TypedDict):
    status: Literal["imported", "duplicate", "refused"]
    id: NotRequired[str]
    detail: NotRequired[str]
    missing_parent: NotRequired[bool]


class Imported(TypedDict):
    results: list[Result]
    registered: list[str]


@dataclass(frozen=True, slots=True)
class _Prepared:
    args: dict[str, Any]
    text: bytes


@operation("POST /v1/import", who=Who.OPERATOR)
async def import_records(call: Call, batch: Batch) -> Imported:
    """Import history (operator). Each record gets its own result, and a repeat doubles nothing."""
    waiting = deque(_prepare(call.settings, fields) for fields in batch.records)
    done: Imported = {"results": [], "registered": []}
    while waiting:
        if isinstance(first := waiting[0], InvalidRequest):
            done["results"].append({"status": "refused", "detail": first.detail})
            waiting.popleft()
            continue
        step = _next_step(waiting)
        try:
            reply = await call.change(
                scripts.import_records(*(one.text for one in step), records=[one.args for one in step])
            )
        except TryLater as error:
            # The caller also gets the results so far. They go in a copy, as a whole batch of requests shares the error.
            raise type(error)(
                error.detail, code=error.code, status=error.status, extra={**error.extra, **done}
            ) from error
        done["registered"] += reply.result["registered"]
        for one, result in zip(step, reply.result["results"], strict=False):
            done["results"].append(result | {"id": one.args["message"]["id"]})
            waiting.popleft()
    return done


def _next_step(waiting: deque[_Prepared | InvalidRequest]) -> list[_Prepared]:
    step = []
    for one in islice(waiting, _SCRIPT_RECORDS):
        if isinstance(one, InvalidRequest):
            break
        step.append(one)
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
    args = {
        "message": without_nones(message),
        "state": record.state.get(BROADCAST, "unread"),
        "states": record.state,
        "audience": record.audience,
        "inherits_subject": record.subject is None,
    }
    return _Prepared(args, text)
