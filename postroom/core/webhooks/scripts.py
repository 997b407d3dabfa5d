"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from postroom.core.journal.script import script

# What `describe_webhook`, in `lib/wakes.lua`, gives. `subscriptions.shape` makes an answer of it.
Described = dict[str, Any]


class NewMail(TypedDict):
    seq: int
    event: int
    at: int
    agents: Sequence[str]


class Digest(TypedDict):
    route: dict[str, Any]
    digest: str
    count: int
    kinds: dict[str, int]
    messages: Sequence[dict[str, Any]]


@script("webhooks/add_webhook.lua")
def add_webhook(*, id: str, route: Mapping[str, Any]) -> Described: ...


@script("webhooks/list_webhooks.lua")
def list_webhooks() -> Sequence[Described]: ...


@script("webhooks/remove_webhook.lua")
def remove_webhook(*, id: str) -> Described: ...


@script("webhooks/resume_webhook.lua")
def resume_webhook(*, id: str) -> Described: ...


@script("webhooks/gather_wakes.lua")
def gather_wakes(*, mail: Sequence[NewMail]) -> None: ...


@script("webhooks/prepare_digest.lua")
def prepare_digest(*, id: str, new_digest: str) -> Digest | None: ...


@script("webhooks/record_attempt.lua")
def record_attempt(*, id: str, digest: str, error: str | None) -> None: ...
