"""Importing history: mail that was sent elsewhere, which keeps its sender and time and is never new."""

import hashlib
import uuid
from collections import deque
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, Literal, NotRequired, Self

import orjson
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator
from typing_extensions import TypedDict

from postroom.core import limits, names, sending, times
from postroom.core.errors import InvalidRequest, TryLater
from postroom.core.fields import Addresses, Label, Labels, Moment, Name, Request, Text, any_case, explain
from postroom.core.office import Office
from postroom.core.requests import Draft
from postroom.core.scripts import without_nones
from postroom.core.settings import Settings
from postroom.core.tokens import Caller
from postroom.core.wire import Kind, Priority, State

MAX_RECORDS = 500
_SCRIPT_RECORDS = 50
# A message's id is derived from this and from `Record.fingerprint`. Were either to change, an import would double.
_NAMESPACE = uuid.UUID("6f0c1d0e-52b7-4c55-9a43-1be0c7a4d9f2")
_EVERYONE = names.BROADCAST


def _not_reserved(name: str) -> str:
    if name in ("me", names.ME, names.SYSTEM):
        raise ValueError(f"{name.removeprefix('@')} is reserved; give that agent another name")
    return name


_Agent = Annotated[Name, AfterValidator(_not_reserved)]
_States = Annotated[
    dict[Annotated[str, AfterValidator(names.address)], Annotated[State, any_case]],
    BeforeValidator(lambda value: {_EVERYONE: value} if isinstance(value, str) else value),
]


class Record(Request):
    """One message of a history. `id` and `in_reply_to` are that history's own ids."""

    sender: _Agent = Field(alias="from")
    to: Annotated[Addresses, AfterValidator(lambda to: list(dict.fromkeys(map(_not_reserved, to))))]
    subject: Text | None = None
    body: Text = ""
    id: Label = None
    source: Label = Field(None, description="Keeps this history's ids apart from another's.")
    sent_at: Moment | None = None
    thread: Label = None
    in_reply_to: Label = None
    kind: Annotated[Kind, any_case] = "note"
    priority: Annotated[Priority, any_case] = "normal"
    state: _States = Field(default_factory=dict, description="One state for all, or each recipient's.")
    concepts: Labels = Field(default_factory=list)
    tickets: Labels = Field(default_factory=list)
    audience: list[_Agent] = Field(default_factory=list, description="Agents to register before a broadcast.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.subject is None and not self.in_reply_to:
            raise ValueError("give `subject`, which only a reply may leave out")
        if self.sent_at and times.to_ms(self.sent_at) < 0:
            raise ValueError("`sent_at` is before 1970; correct it, or leave it out")
        if _EVERYONE not in self.to and (others := self.state.keys() - {_EVERYONE, *self.to}):
            raise ValueError(f"`state` names {min(others)}, who is not in `to`")
        return self

    def fingerprint(self) -> str:
        """Stands for what was sent. The states are no part of it, since they move on in the source."""
        sent_ms = self.sent_at and times.to_ms(self.sent_at)
        head = [
            self.sender,
            sorted(self.to),
            sent_ms,
            self.thread,
            self.in_reply_to,
            self.kind,
            self.priority,
        ]
        content = [self.subject, self.body, sorted(self.concepts), sorted(self.tickets)]
        return hashlib.blake2b(orjson.dumps([head, content]), digest_size=12).hexdigest()

    def content_id(self, copy: int = 1) -> str:
        """The id of a record that has none. `copy` counts the identical ones."""
        return f"content:{self.fingerprint()}:{copy}"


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


def parse(fields: dict[str, Any]) -> Record:
    try:
        return Record.model_validate(fields)
    except ValidationError as error:
        problems = (
            {**one, "loc": [part for part in one["loc"] if part != _EVERYONE]} for one in error.errors()
        )
        raise InvalidRequest(explain(problems)) from None


async def import_records(office: Office, caller: Caller, batch: Batch) -> Imported:
    """A result for each record, in order. If the journal stops it, the error has those of the records before."""
    await office.require_operator(caller)
    waiting = deque(_prepare(office.settings, fields) for fields in batch.records)
    done: Imported = {"results": [], "registered": []}
    while waiting:
        if isinstance(first := waiting[0], InvalidRequest):
            done["results"].append({"status": "refused", "detail": first.detail})
            waiting.popleft()
            continue
        step = _next_step(waiting)
        try:
            reply = await office.change(
                "import", caller, *(one.text for one in step), records=[one.args for one in step]
            )
        except TryLater as error:
            # The error itself may be shared with other requests of the same pipeline.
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
            in_reply_to=record.in_reply_to and _message_id(record.source, record.in_reply_to),
        )
        text = limits.draft_text(settings, draft)
    except InvalidRequest as error:
        return error
    message = sending.stored_fields(draft) | {
        "id": _message_id(record.source, record.id or record.content_id()),
        "from": record.sender,
        "to": record.to,
        "sent_at": record.sent_at and times.to_ms(record.sent_at),
        "fingerprint": record.fingerprint(),
    }
    args = {
        "message": without_nones(message),
        "state": record.state.get(_EVERYONE, "unread"),
        "states": record.state,
        "audience": record.audience,
        "inherits_subject": record.subject is None,
    }
    return _Prepared(args, text)


def _message_id(source: str | None, record_id: str) -> str:
    return f"MESSAGE:{uuid.uuid5(_NAMESPACE, orjson.dumps([source, record_id]).decode())}"
