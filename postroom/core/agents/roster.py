"""Agents and their tokens."""

from typing import Annotated, Literal

from pydantic import Field

from postroom.core.agents import permissions, scripts
from postroom.core.agents.responses import Agent, Credentials, Roster
from postroom.core.journal import steps
from postroom.core.model import names, times, tokens
from postroom.core.model.fields import Name, NewName, ProjectOrAll, Request, any_case
from postroom.core.model.naming import AS_STORED, Naming
from postroom.core.operation import Call, Tool, ToolResult, Who, operation


class Registration(Request):
    name: NewName
    kind: Annotated[Literal["agent", "human"], any_case] = "agent"
    overseer: bool = Field(False, description="May read all mail.")


class RosterRequest(Request):
    project: ProjectOrAll | None = None


@operation("POST /v1/agents", who=Who.OPERATOR, status=201)
async def register(call: Call, registration: Registration) -> Credentials:
    """Register an agent (operator). Its token is shown this once."""
    token = tokens.mint()
    reply = await call.change(
        scripts.register_agent(agent={**dict(registration), "token": tokens.digest(token)})
    )
    return {**shape(reply.result), "token": token, "grants": permissions.shape_grants({}), "webhooks": []}


def _show_roster(roster: Roster) -> ToolResult:
    shown = ("name", "kind", "presence", "connected", "overseer", "disabled")
    return {
        "agents": [
            {name: value for name, value in agent.items() if name in shown and value}
            for agent in roster["agents"]
        ]
    }


@operation(
    "GET /v1/agents",
    who=Who.AGENT_OR_OPERATOR,
    tool=Tool(
        "list_agents",
        "Your project's agents, or another's (* for all). Away but connected means idle; away alone may mean gone.",
        read_only=True,
        show=_show_roster,
    ),
)
async def list_agents(call: Call, request: RosterRequest) -> Roster:
    """The agents of your project or of `project`, with their presence. `*` is every project."""
    reply = await call.read(scripts.list_agents(project=request.project))
    found = [shape(agent, reply.naming) for agent in reply.result]
    return {"agents": found, "total": len(found), "next_cursor": None}


@operation("POST /v1/agents/{name}/token", who=Who.OPERATOR)
async def replace_token(call: Call, name: Name) -> Credentials:
    """Replace an agent's token (operator), and list the grants and webhooks to review."""
    token = tokens.mint()
    found = (await call.change(scripts.replace_token(name=name, new_token=tokens.digest(token)))).result
    return {
        **shape(found),
        "token": token,
        "grants": permissions.shape_grants(found["grants"]),
        "webhooks": list(found["webhooks"]),
    }


@operation("POST /v1/agents/{name}/disable", who=Who.OPERATOR)
async def disable(call: Call, name: Name) -> Agent:
    """Stop an agent's token and its new mail, and abandon its tasks (operator)."""
    return await _set_disabled(call, name, disabled=True)


@operation("POST /v1/agents/{name}/enable", who=Who.OPERATOR)
async def enable(call: Call, name: Name) -> Agent:
    """Let a disabled agent back in (operator)."""
    return await _set_disabled(call, name, disabled=False)


async def _set_disabled(call: Call, name: str, *, disabled: bool) -> Agent:
    begun = (await steps.run_whole(call.change, scripts.set_disabled(name=name, disabled=disabled))).result
    await steps.finish(call.journal, begun)
    return shape(begun["agent"])


def shape(found: scripts.Described, naming: Naming = AS_STORED) -> Agent:
    return {
        "name": naming(found["name"]),
        "project": names.project_of(found["name"]),
        "kind": found["kind"],
        "overseer": found["overseer"],
        "disabled": found["disabled"],
        "created_at": times.rfc3339(found["created_at"]),
        "presence": found["presence"],
        "connected": found["connected"],
        "last_seen": times.rfc3339(found["last_seen"]) if "last_seen" in found else None,
    }
