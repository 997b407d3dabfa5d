"""Agents and their tokens."""

from typing import Any

from postroom.core import times, tokens
from postroom.core.office import Office
from postroom.core.requests import Registration
from postroom.core.tokens import Caller
from postroom.core.wire import Agent, Credentials, Grants, Roster


async def register(office: Office, caller: Caller, registration: Registration) -> Credentials:
    await office.require_operator(caller)
    token = tokens.mint()
    reply = await office.change(
        "register", caller, agent={**dict(registration), "token": tokens.digest(token)}
    )
    return {**shape(reply.result), "token": token, "grants": grants({}), "webhooks": []}


async def replace_token(office: Office, caller: Caller, name: str) -> Credentials:
    """A new token, with what the holder of the old one could have set up and the operator should review."""
    await office.require_operator(caller)
    token = tokens.mint()
    found = (await office.change("rotate", caller, name=name, new_token=tokens.digest(token))).result
    return {
        **shape(found),
        "token": token,
        "grants": grants(found["grants"]),
        "webhooks": list(found["webhooks"]),
    }


async def set_disabled(office: Office, caller: Caller, name: str, *, disabled: bool) -> Agent:
    await office.require_operator(caller)
    step: dict[str, Any] = {"last": 0}
    while "last" in step:
        step = (
            await office.change("enable", caller, name=name, disabled=disabled, after=step["last"])
        ).result
    return shape(step["agent"])


async def agents(office: Office, caller: Caller) -> Roster:
    found = [shape(agent) for agent in (await office.read("roster", caller)).result]
    return {"agents": found, "total": len(found), "next_cursor": None}


async def whoami(office: Office, caller: Caller) -> Agent:
    return shape((await office.read("whoami", caller)).result)


def grants(found: dict[str, Any]) -> Grants:
    return {
        "read_inbox": list(found.get("read_inbox", ())),
        "reply": list(found.get("reply", ())),
        "block": list(found.get("block", ())),
    }


def shape(found: dict[str, Any]) -> Agent:
    return {
        "name": found["name"],
        "kind": found["kind"],
        "overseer": found["overseer"],
        "disabled": found["disabled"],
        "created_at": times.rfc3339(found["created_at"]),
        "presence": found["presence"],
        "last_seen": times.rfc3339(found["last_seen"]) if "last_seen" in found else None,
    }
