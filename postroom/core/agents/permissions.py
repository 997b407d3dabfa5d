"""What an agent lets others do with its mail."""

from typing import Any

from postroom.core import roster
from postroom.core.office import Office
from postroom.core.tokens import Caller
from postroom.core.wire import Permission, Permissions


async def read(office: Office, caller: Caller) -> Permissions:
    return _shape((await office.read("grant", caller)).result)


async def set_held(
    office: Office, caller: Caller, scope: Permission, agent: str, *, held: bool
) -> Permissions:
    return _shape((await office.change("grant", caller, scope=scope, agent=agent, held=held)).result)


def _shape(found: dict[str, Any]) -> Permissions:
    return {**roster.grants(found), "readable": list(found["readable"])}
