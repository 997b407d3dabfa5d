"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from postroom.core.journal.script import script
from postroom.core.journal.scripts import Progress

# What `describe_agent`, in `lib/presence.lua`, gives. `roster.shape` makes an answer of it.
Described = dict[str, Any]
# The agents that hold each scope, by the scope's name.
Holders = Mapping[str, Sequence[str]]


class Disabling(Progress):
    agent: Described


class Permitting(Progress):
    permissions: Holders


class Credential(TypedDict):
    agent: Described
    token: str
    operator_hash: NotRequired[str]


@script("agents/register_agent.lua")
def register_agent(*, agent: Mapping[str, Any]) -> Described: ...


@script("agents/list_agents.lua")
def list_agents(*, project: str | None) -> Sequence[Described]: ...


@script("agents/replace_token.lua")
def replace_token(*, name: str, new_token: str) -> Described: ...


@script("agents/set_disabled.lua")
def set_disabled(*, name: str, disabled: bool, paused: object = None) -> Disabling: ...


@script("agents/keep_present.lua")
def keep_present() -> None: ...


@script("agents/list_permissions.lua")
def list_permissions() -> Holders: ...


@script("agents/set_permission.lua")
def set_permission(*, scope: str, agent: str, held: bool, paused: object = None) -> Permitting: ...


@script("agents/store_credential.lua")
def store_credential(*, kind: str, hash: str, name: str, seconds: int, operator_hash: str | None) -> None: ...


@script("agents/read_credential.lua")
def read_credential(*, kind: str, hash: str, drop: bool) -> Credential | None: ...
