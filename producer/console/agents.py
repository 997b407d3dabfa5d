"""The agents by project, their tokens, and the groups."""

import asyncio
from collections import Counter
from pathlib import Path

from starlette.responses import Response

from postroom.core.agents import roster
from postroom.core.agents.responses import Agent, Credentials
from postroom.core.config.home import Home, write_private
from postroom.core.groups import membership
from postroom.core.model import names
from postroom.core.model.fields import GroupAddress, Name, NameOrMe, Request, parse
from postroom.core.work import workload
from producer.console.actions import ACTIONS, Action, acting_page, by_name
from producer.console.rendering import template_global
from producer.console.visits import Visit
from producer.services import ServiceCall


class _Named(Request):
    name: Name


class _Membership(Request):
    group: GroupAddress
    agent: NameOrMe


@acting_page("/agents")
async def agents(visit: Visit) -> Response:
    call = visit.call
    found = (await roster.list_agents(call, roster.RosterRequest(project="*")))["agents"]
    asked = parse(membership.ListRequest, {"project": "*", "cursor": visit.query.get("cursor")})
    items = await workload.open_work(call)
    return visit.show(
        "agents.html",
        agents=found,
        groups=await membership.list_groups(call, asked),
        owed=Counter(name for item in items for name in item.agents),
        held=Counter(item.holder for item in items),
    )


@template_global
def presence_of(agent: Agent) -> tuple[str, str]:
    """The word for it, and the tone of that word."""
    if agent["disabled"]:
        return "disabled", "bad"
    if agent["presence"] == "active":
        return "active, connected" if agent["connected"] else "active", "good"
    if agent["connected"]:
        return "idle, connected", "good"
    if not agent["last_seen"]:
        return "never seen", ""
    return ("gone", "warn") if agent["kind"] == "agent" else ("away", "")


async def _add(visit: Visit, _: str) -> Response:
    form = visit.form
    name, project = form.get("name", "").strip(), form.get("project", "").strip()
    asked = {
        "name": f"{name}@{project}" if name and project and "@" not in name[1:] else name,
        "kind": "human" if "human" in form else "agent",
        "overseer": "overseer" in form,
    }
    return await _show_token(
        visit, await roster.register(visit.operator_call, parse(roster.Registration, asked))
    )


async def _replace_token(visit: Visit, name: str) -> Response:
    return await _show_token(visit, await roster.replace_token(visit.operator_call, _name(name)))


async def _show_token(visit: Visit, credentials: Credentials) -> Response:
    settings = visit.journal.settings
    file: Path | None = None
    trouble = None
    if settings.supervisor == "up" and settings.home:
        # As `postroom agent add` does, so that `--as NAME` works, and what was connected as NAME goes on working.
        file = Home(settings.home).token_file(credentials["name"])
        try:
            await asyncio.to_thread(write_private, file, credentials["token"] + "\n")
        except OSError as error:
            trouble = error.strerror
    return visit.show("token.html", credentials=credentials, file=file, trouble=trouble)


async def _disable(visit: Visit, name: str) -> None:
    await roster.disable(visit.operator_call, _name(name))


async def _enable(visit: Visit, name: str) -> None:
    await roster.enable(visit.operator_call, _name(name))


def _name(typed: str) -> str:
    return parse(_Named, {"name": typed}).name


async def _join(visit: Visit, _: str) -> None:
    asked = parse(_Membership, {"group": visit.form.get("group", ""), "agent": visit.form.get("member", "")})
    call, group = _for_groups(visit), asked.group
    if call.caller.operator and "@" not in group:
        # The operator is in no project. So unless the default project has such a group, it is of the member's.
        known = await membership.list_groups(call, membership.ListRequest(project=names.DEFAULT_PROJECT))
        if all(one["address"] != group for one in known["groups"]):
            group = names.within(group, names.project_of(asked.agent))
    await membership.add_member(call, group, asked.agent)


async def _leave(visit: Visit, group_and_agent: str) -> None:
    group, _, agent = group_and_agent.partition(" ")
    asked = parse(_Membership, {"group": group, "agent": agent})
    await membership.remove_member(_for_groups(visit), asked.group, asked.agent)


async def _describe_member(_: Visit, group_and_agent: str) -> str:
    return "{2}, of {0}".format(*group_and_agent.partition(" "))


def _for_groups(visit: Visit) -> ServiceCall:
    """An agent that makes a group becomes a member. The operator does not, and so is not offered its tasks."""
    return visit.operator_call if visit.me.operator else visit.call


ACTIONS.update(
    add_agent=Action(_add, "Add agent", "Added.", for_operator=True),
    replace_token=Action(
        _replace_token,
        "Replace token",
        "Replaced.",
        (
            "The present token stops working at once, for every program that uses it. The new one is shown once.",
        ),
        for_operator=True,
        describe=by_name,
    ),
    disable=Action(
        _disable,
        "Disable",
        "Disabled.",
        (
            "Its token stops working, and it gets no new mail. Its mail is kept, and you can enable it again.",
            "Its tasks are abandoned and its reservations end, and enabling it does not undo that. "
            "A task that was sent to it alone ends as rejected, so hand such tasks over first.",
        ),
        for_operator=True,
        describe=by_name,
    ),
    enable=Action(_enable, "Enable", "Enabled.", for_operator=True),
    join=Action(_join, "Add to group", "Added to the group.", takes_text=True),
    leave=Action(
        _leave,
        "Remove",
        "Removed from the group.",
        (
            "It keeps the mail that was delivered to it, but gets no more of the group's, and claims no more of its "
            "tasks. Only a member or an overseer can add it again.",
        ),
        describe=_describe_member,
    ),
)
