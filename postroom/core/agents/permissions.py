"""What an agent lets others do with its mail."""

from typing import Annotated, Literal

from postroom.core.agents import scripts
from postroom.core.agents.responses import Grants, Permissions
from postroom.core.errors import InvalidRequest
from postroom.core.journal import steps
from postroom.core.model.fields import NameOrMe, Request, any_case
from postroom.core.model.naming import Naming
from postroom.core.model.vocabulary import Permission
from postroom.core.operation import Call, Tool, Who, operation

_Permission = Annotated[Permission, any_case]


class _ManageRequest(Request):
    action: Annotated[Literal["list", "grant", "revoke"], any_case] = "list"
    scope: _Permission | None = None
    agent: NameOrMe | None = None


async def _manage(call: Call, request: _ManageRequest) -> Permissions:
    if request.action == "list" and not (request.scope or request.agent):
        return await list_permissions(call)
    if request.action == "list" or not (request.scope and request.agent):
        raise InvalidRequest("To change a permission, give `action` (grant or revoke), `scope` and `agent`.")
    return await (grant if request.action == "grant" else revoke)(call, request.scope, request.agent)


# One tool stands for all three operations, since every tool takes room in a model's context.
_TOOL = Tool(
    "manage_permissions",
    "An agent's scope over your mail: read_inbox, reply (write uninvited) or block. Change only when your user "
    "asks.",
    run=_manage,
)


@operation("GET /v1/permissions", who=Who.AGENT, tool=_TOOL)
async def list_permissions(call: Call) -> Permissions:
    """Who holds each scope over your mail, and whose inboxes you may read."""
    reply = await call.read(scripts.list_permissions())
    return _shape(reply.result, reply.naming)


@operation("PUT /v1/permissions/{scope}/{agent}", who=Who.AGENT)
async def grant(call: Call, scope: _Permission, agent: NameOrMe) -> Permissions:
    """Give an agent a scope over your mail."""
    return await _set(call, scope, agent, held=True)


@operation("DELETE /v1/permissions/{scope}/{agent}", who=Who.AGENT)
async def revoke(call: Call, scope: _Permission, agent: NameOrMe) -> Permissions:
    """Take that scope back."""
    return await _set(call, scope, agent, held=False)


async def _set(call: Call, scope: str, agent: str, *, held: bool) -> Permissions:
    reply = await steps.run_whole(call.change, scripts.set_permission(scope=scope, agent=agent, held=held))
    await steps.finish(call.journal, reply.result)
    return _shape(reply.result["permissions"], reply.naming)


def shape_grants(found: scripts.Holders) -> Grants:
    return {
        "read_inbox": list(found.get("read_inbox", ())),
        "reply": list(found.get("reply", ())),
        "block": list(found.get("block", ())),
    }


def _shape(stored: scripts.Holders, naming: Naming) -> Permissions:
    found = {scope: naming.all(holders) for scope, holders in stored.items()}
    return {**shape_grants(found), "readable": found["readable"]}
