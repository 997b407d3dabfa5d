"""A mailbox, with a row for each conversation."""

from datetime import timedelta
from typing import Any

from starlette.responses import Response

from postroom.core.agents import permissions, roster
from postroom.core.errors import InvalidRequest
from postroom.core.groups import membership
from postroom.core.mailbox import conversations
from postroom.core.mailbox.requests import ListRequest
from postroom.core.model.fields import parse
from producer.console import forms
from producer.console.actions import acting_page
from producer.console.visits import Visit

_DAY = timedelta(days=1, milliseconds=-1)


@acting_page("/mail")
async def mailbox(visit: Visit) -> Response:
    me, call = visit.me.agent, visit.call
    try:
        request = parse(ListRequest, visit.query | _period(visit))
        # An agent archives what it has dealt with, which is just what a person comes to read. So is all mail.
        everything = not request.archived and bool(request.mailbox or request.box or request.thread)
        found = await conversations.list_conversations(call, request, with_archived=everything)
    except InvalidRequest as error:
        # The filters stay on the page, to be mended.
        visit.error, found = error, None
    lent = (await permissions.list_permissions(call))["readable"]
    agents = (await roster.list_agents(call, roster.RosterRequest(project="*")))["agents"]
    groups = (await membership.list_groups(call, membership.ListRequest(project="*")))["groups"]
    return visit.show(
        "mailbox.html",
        found=found,
        names=[one["name"] for one in agents],
        others=[
            one for one in agents if one["name"] != me["name"] and (me["overseer"] or one["name"] in lent)
        ],
        groups=[one for one in groups if me["overseer"] or me["name"] in one["members"]],
    )


def _period(visit: Visit) -> dict[str, Any]:
    """A date with no time stands for all of that day."""
    period = {}
    for name, label in (("since", "From date"), ("until", "To date")):
        if typed := visit.query.get(name, "").strip():
            period[name] = forms.moment(visit.request, label, typed)
            if name == "until" and len(typed) <= len("2030-01-31") and period[name].year < 9999:
                period[name] += _DAY
    if len(period) == 2 and period["since"] > period["until"]:
        raise InvalidRequest("From date is after To date.")
    return period
