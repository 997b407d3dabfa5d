"""Listing groups, and changing who is in them."""

from typing import Annotated, Literal

from postroom.core.errors import InvalidRequest
from postroom.core.groups import scripts
from postroom.core.groups.responses import Group, Groups
from postroom.core.journal import steps
from postroom.core.model import limits, names
from postroom.core.model.fields import GroupAddress, NameOrMe, ProjectOrAll, Request, any_case
from postroom.core.model.naming import Naming
from postroom.core.model.paging import Paging
from postroom.core.operation import Call, Tool, ToolResult, Who, operation


class ListRequest(Paging):
    project: ProjectOrAll | None = None


class _ToolRequest(Request):
    action: Annotated[Literal["list", "add", "remove"], any_case] = "list"
    group: GroupAddress | None = None
    agent: NameOrMe | None = None


async def _manage(call: Call, request: _ToolRequest) -> ToolResult:
    await call.require(Who.AGENT)
    if request.action == "list" and not request.agent:
        project = request.group and request.group.partition("@")[2]
        listed = await list_groups(call, ListRequest(project=project or None, limit=call.settings.max_page))
        return {
            "groups": {one["address"]: one["members"] for one in listed["groups"]},
            "total": listed["total"],
        }
    if request.action == "list" or not request.group:
        raise InvalidRequest("To change a group, give `action` (add or remove) and `group`.")
    change = add_member if request.action == "add" else remove_member
    group = await change(call, request.group, request.agent or names.ME)
    return {"groups": {group["address"]: group["members"]}}


# One tool stands for all three operations, since every tool takes room in a model's context.
_TOOL = Tool(
    "manage_groups",
    "List groups, or add or remove an agent (you by default). Members read all its mail.",
    run=_manage,
)


@operation("GET /v1/groups", who=Who.AGENT_OR_OPERATOR, tool=_TOOL)
async def list_groups(call: Call, request: ListRequest) -> Groups:
    """The groups of your project or of `project`, oldest first, with their members. `*` is every project."""
    limit = limits.page_size(call.settings, request.limit, default=call.settings.max_page)
    reply = await call.read(
        scripts.list_groups(project=request.project, after=int(request.cursor or 0), limit=limit)
    )
    found = reply.result
    return {
        "groups": [_shape(group, reply.naming) for group in found["groups"]],
        "total": found["total"],
        "next_cursor": str(found["next"]) if "next" in found else None,
    }


@operation("PUT /v1/groups/{name}/members/{agent}", who=Who.AGENT_OR_OPERATOR)
async def add_member(call: Call, name: GroupAddress, agent: NameOrMe) -> Group:
    """Add an agent to a group, and offer it the unclaimed tasks. The first call makes the group, with you in it."""
    return await _set_member(call, name, agent, member=True)


@operation("DELETE /v1/groups/{name}/members/{agent}", who=Who.AGENT_OR_OPERATOR)
async def remove_member(call: Call, name: GroupAddress, agent: NameOrMe) -> Group:
    """Remove an agent from a group. It can still read what was delivered to it, but claims no more tasks."""
    return await _set_member(call, name, agent, member=False)


async def _set_member(call: Call, group: str, agent: str, *, member: bool) -> Group:
    settings = call.settings
    script = scripts.set_member(
        group=group,
        agent=agent,
        member=member,
        limits=limits.for_journal(settings, "max_group_members", "max_groups"),
        invite_only=settings.reply_policy == "invite",
        sends_per_minute=settings.sends_per_minute,
    )
    reply = await steps.run_whole(call.change, script)
    await steps.finish(call.journal, reply.result)
    return _shape(reply.result["group"], reply.naming)


def _shape(found: scripts.Described, naming: Naming) -> Group:
    address = naming(found["address"])
    return {
        "name": address.removeprefix(names.GROUP),
        "address": address,
        "members": naming.all(found["members"]),
    }
