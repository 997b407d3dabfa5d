"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from postroom.core.journal.portions import Portion
from postroom.core.journal.script import script

# What `describe_webhook`, in `lib/wakes.lua`, gives. `subscriptions.shape` makes an answer of it.
Described = dict[str, Any]


class NewMail(TypedDict):
    seq: int
    event: int
    at: int
    agents: Sequence[str]
    sender: str
    kind: str
    thread: str
    priority: str


class DigestPart(TypedDict):
    route: dict[str, Any]
    digest: str
    kinds: dict[str, int]
    groups: Sequence[Sequence[int]]
    after: NotRequired[int]


class Failing(TypedDict):
    webhooks: Sequence[Described]
    cursor: str


@script("webhooks/add_webhook.lua")
def add_webhook(*, id: str, route: Mapping[str, Any]) -> Described: ...


@script("webhooks/list_webhooks.lua")
def list_webhooks() -> Sequence[Described]: ...


@script("webhooks/remove_webhook.lua")
def remove_webhook(*, id: str) -> Described: ...


@script("webhooks/resume_webhook.lua")
def resume_webhook(*, id: str) -> Described: ...


@script("webhooks/scan_failing.lua")
def scan_failing(*, cursor: str) -> Failing: ...


@script("webhooks/gather_wakes.lua")
def gather_wakes(*, mail: Sequence[NewMail]) -> bool: ...


@script("webhooks/prepare_digest.lua")
def prepare_digest(*, id: str, digest: str, after: int | None = None) -> DigestPart | None: ...


@script("webhooks/read_headers.lua")
def read_headers(*, owner: str, seqs: Sequence[int]) -> Portion[dict[str, Any]]: ...


@script("webhooks/record_attempt.lua")
def record_attempt(*, id: str, digest: str, error: str | None) -> None: ...
