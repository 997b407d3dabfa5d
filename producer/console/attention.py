"""The first page: all that will not go on until this person does something."""

import asyncio

from starlette.responses import Response

from postroom.core.mailbox import conversations
from postroom.core.mailbox.requests import ListRequest
from postroom.core.work import workload
from producer.console import bodies, drafts, health, work
from producer.console.actions import acting_page
from producer.console.mail_actions import whole_message
from producer.console.visits import Visit

_TROUBLES = ("yours", "gone", "lapsed", "stale", "set_aside", "dead_end", "unattended", "ignored")
_LATEST = 5


@acting_page("/")
async def what_needs_me(visit: Visit) -> Response:
    call = visit.call
    items = await workload.open_work(call)
    lists = {name: [item for item in items if item.trouble == name] for name in _TROUBLES}
    failed = await workload.ended(call, work.PAGE + 1, unsettled=True)
    newest = ListRequest.model_validate({"box": "all", "limit": min(_LATEST, call.settings.max_page)})
    sections = await work.sections(visit, lists, ended={"failed": failed})
    # These are answered on this page, so it shows all that they say.
    mine = sections["yours"].messages if "yours" in sections else []
    whole = await asyncio.gather(*(whole_message(visit, message["id"]) for message in mine))
    return visit.show(
        "attention.html",
        sections=sections,
        mine=whole,
        html=await bodies.of_page(whole),
        health=await health.examine(visit.operator_call) if visit.me.operator else None,
        latest=(await conversations.list_conversations(call, newest, with_archived=True)).conversations,
        key=drafts.idempotency_key(visit),
    )
