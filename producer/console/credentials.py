"""One-time links and cookies. Each stands for an agent until its token is replaced or it is disabled."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from typing_extensions import TypedDict

from postroom.core.agents import roster, scripts
from postroom.core.agents.responses import Agent
from postroom.core.errors import Conflict
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.model import tokens
from postroom.core.model.fields import NewName, Request
from postroom.core.model.tokens import Caller
from postroom.core.operation import Call, Who, operation

Kind = Literal["link", "cookie"]
SECONDS: dict[Kind, int] = {"link": 300, "cookie": 12 * 3600}
OPERATORS_AGENT = "operator"


@dataclass(frozen=True, slots=True)
class Visitor:
    agent: Agent
    caller: Caller
    # Only a visitor who came in with the operator's token has one.
    operator: Caller | None


class LinkRequest(Request):
    name: NewName | None = None


class SignInLink(TypedDict):
    path: str


@operation("POST /v1/console/links", who=Who.OPERATOR, status=201)
async def make_console_link(call: Call, request: LinkRequest) -> SignInLink:
    """A path that signs in to the console once, as a human overseer, registered at first use (operator)."""
    name = await overseer(call, request.name or OPERATORS_AGENT)
    return {"path": f"/login/{await issue(call.journal, 'link', name, call.caller)}"}


async def issue(journal: AsyncJournal, kind: Kind, name: str, operator: Caller | None) -> str:
    secret = secrets.token_urlsafe(32)
    await journal.change(
        scripts.store_credential(
            kind=kind,
            hash=tokens.digest(secret),
            name=name,
            seconds=SECONDS[kind],
            operator_hash=operator.token_hash if operator else None,
        )
    )
    return secret


async def visitor(journal: AsyncJournal, kind: Kind, secret: str, *, drop: bool = False) -> Visitor | None:
    run = journal.change if drop else journal.read
    if not (
        found := (await run(scripts.read_credential(kind=kind, hash=tokens.digest(secret), drop=drop))).result
    ):
        return None
    operator = journal.caller_by_hash(found["operator_hash"]) if "operator_hash" in found else None
    if operator and not operator.operator:
        return None
    agent = roster.shape(found["agent"])
    # A person who looks into an agent's mailbox is not that agent's session, and must not make its mail old.
    return Visitor(agent, Caller(found["token"], onlooker=agent["kind"] == "agent"), operator)


async def overseer(operator: Call, name: str = OPERATORS_AGENT) -> str:
    """The human overseer that the operator signs in as, registered at first use."""
    with suppress(Conflict):
        await roster.register(operator, roster.Registration(name=name, kind="human", overseer=True))
    agent = next(
        one
        for one in (await roster.list_agents(operator, roster.RosterRequest(project="*")))["agents"]
        if one["name"] == name
    )
    if agent["kind"] != "human" or not agent["overseer"] or agent["disabled"]:
        raise Conflict(
            f"{name} is disabled, or no human overseer. Choose another name: `postroom console --as NAME`."
        )
    return name
