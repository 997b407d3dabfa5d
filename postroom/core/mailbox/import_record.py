"""One message of a history that is being imported."""

import hashlib
import uuid
from typing import Annotated, Any, Self

import orjson
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from postroom.core.errors import InvalidRequest
from postroom.core.model import names, times
from postroom.core.model.fields import (
    Addresses,
    Label,
    Labels,
    Moment,
    Name,
    Request,
    Text,
    any_case,
    explain,
)
from postroom.core.model.vocabulary import Kind, Priority, State

# A message's id is derived from this and from `ImportRecord.fingerprint`. If either changed, importing a history
# again would store it twice.
_NAMESPACE = uuid.UUID("6f0c1d0e-52b7-4c55-9a43-1be0c7a4d9f2")


def _not_reserved(name: str) -> str:
    if name in ("me", names.ME, names.SYSTEM):
        raise ValueError(f"{name.removeprefix('@')} is reserved; give that agent another name")
    if "@" in name or names.is_group(name):
        raise ValueError(f"{name} has a project or is a group; an import takes the default project's agents")
    return name


_Agent = Annotated[Name, AfterValidator(_not_reserved)]
_States = Annotated[
    dict[
        Annotated[str, AfterValidator(names.address), AfterValidator(names.stored)],
        Annotated[State, any_case],
    ],
    BeforeValidator(lambda value: {names.BROADCAST: value} if isinstance(value, str) else value),
]


class ImportRecord(Request):
    """One message of a history. `id` and `in_reply_to` are that history's own ids."""

    sender: _Agent = Field(alias="from")
    to: Annotated[
        Addresses, AfterValidator(lambda to: list(dict.fromkeys(map(_not_reserved, map(names.stored, to)))))
    ]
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
        if names.BROADCAST not in self.to and (others := self.state.keys() - {names.BROADCAST, *self.to}):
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


def parse(fields: dict[str, Any]) -> ImportRecord:
    try:
        return ImportRecord.model_validate(fields)
    except ValidationError as error:
        problems = (
            {**one, "loc": [part for part in one["loc"] if part != names.BROADCAST]} for one in error.errors()
        )
        raise InvalidRequest(explain(problems)) from None


def message_id(source: str | None, record_id: str) -> str:
    return f"MESSAGE:{uuid.uuid5(_NAMESPACE, orjson.dumps([source, record_id]).decode())}"
