"""The kinds of field that requests are made of."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from postroom.core.errors import InvalidRequest
from postroom.core.model import names

_SURROGATE = re.compile("[\ud800-\udfff]")


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


AnyRequest = TypeVar("AnyRequest", bound=Request)


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("it has a NUL character; encode binary data, for example as base64")
    if not text.isascii() and _SURROGATE.search(text):
        raise ValueError("it has a lone surrogate, which is not valid Unicode")
    return text


def split_at_commas(value: Any) -> Any:
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _digits(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _not_reserved(name: str) -> str:
    if (bare := name.partition("@")[0]) in ("me", names.SYSTEM):
        raise ValueError(f"{bare} is reserved; choose another name")
    return name


def _distinct_labels(labels: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, labels))))


def _in_utc_unless_said(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
any_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)

Text = Annotated[str, AfterValidator(_storable)]
Label = Annotated[Text | None, AfterValidator(lambda label: (label and label.strip()) or None)]
Labels = Annotated[list[Text], listed, AfterValidator(_distinct_labels)]
# As the operator says it, who is in no project.
Name = Annotated[str, AfterValidator(names.agent_name), AfterValidator(names.stored)]
NewName = Annotated[Name, AfterValidator(_not_reserved)]
NameOrMe = Annotated[str, AfterValidator(names.agent_or_me)]
Mailbox = Annotated[str, AfterValidator(names.mailbox)]
GroupAddress = Annotated[str, AfterValidator(names.group_address)]
ProjectOrAll = Annotated[str, AfterValidator(names.project_or_all)]
_Address = Annotated[str, AfterValidator(names.address)]
Addresses = Annotated[
    list[_Address],
    Field(min_length=1),
    BeforeValidator(split_at_commas, json_schema_input_type=str | list[str]),
]
Copies = Annotated[list[_Address], BeforeValidator(split_at_commas, json_schema_input_type=str | list[str])]
# An id, or a message's seq in digits. The scripts take either.
MessageId = Annotated[
    str, AfterValidator(names.message_id), BeforeValidator(_digits, json_schema_input_type=str | int)
]
MessageIds = Annotated[list[MessageId], listed, BeforeValidator(_digits)]
Moment = Annotated[datetime, AfterValidator(_in_utc_unless_said)]
# Lua writes larger numbers with an exponent, which Redis does not read.
Seq = Annotated[int, Field(ge=0), AfterValidator(lambda seq: min(seq, 10**13))]
LeaseSeconds = Annotated[float, Field(ge=1, allow_inf_nan=False)]
Limit = Annotated[int, Field(ge=1)]


def parse(model: type[AnyRequest], fields: Mapping[str, Any]) -> AnyRequest:
    """The request with these fields. Raises InvalidRequest, which names each one that is wrong."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InvalidRequest(explain(error.errors())) from None


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as a few sentences. They name each field, and repeat none of its value."""
    sentences = []
    for error in list(errors)[:5]:
        place = ".".join(str(part)[:60] for part in error["loc"]).encode(errors="replace").decode()
        reason = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            reason = "unknown field; " + (
                "the sender comes from the token" if place == "from" else "remove it"
            )
        sentences.append(f"`{place}`: {reason}." if place else f"{reason[0].upper()}{reason[1:]}.")
    return " ".join(sentences)
