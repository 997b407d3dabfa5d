"""Inboxes, threads, writing, and acting on a message."""

import asyncio
import uuid
from typing import Any

from starlette.responses import Response

from postroom.core.agents import permissions, roster
from postroom.core.errors import PostroomError
from postroom.core.mailbox import deliveries, reading, retraction, sending
from postroom.core.mailbox.requests import Draft, GetRequest, ListRequest, MarkRequest, RetractRequest
from postroom.core.mailbox.responses import Message
from postroom.core.model import names
from postroom.core.model.fields import parse
from postroom.core.work import tasks, workload
from postroom.core.work.tasks import MoveRequest
from producer.api import files
from producer.console import bodies
from producer.console.visits import Visit, go, page

_THREAD_PAGE = 30


def message_id(visit: Visit) -> str:
    return names.message_id(visit.request.path_params["id"])


async def whole_message(visit: Visit, id: str) -> Message:
    return await reading.get_message(visit.call, id, GetRequest.model_validate({}))


@page("/mail")
async def mailbox(visit: Visit) -> Response:
    assert visit.visitor
    found = await reading.list_messages(visit.call, parse(ListRequest, visit.query))
    lent = (await permissions.list_permissions(visit.call))["readable"]
    agents = (await roster.list_agents(visit.call, roster.RosterRequest(project="*")))["agents"]
    me = visit.visitor.agent
    others = [one for one in agents if one["name"] != me["name"] and (me["overseer"] or one["name"] in lent)]
    return visit.show("mailbox.html", page=found, others=others)


@page("/mail/{id}")
async def thread(visit: Visit) -> Response:
    return await _show_thread(visit)


@page("/mail/{id}/attachments/{attachment}")
async def attachment(visit: Visit) -> Response:
    chosen, headers = visit.request.path_params["attachment"], visit.request.headers
    return await files.download_attachment(
        visit.call, message_id(visit), chosen, headers.get("range"), headers.get("if-range")
    )


async def _show_thread(visit: Visit, error: PostroomError | None = None) -> Response:
    opened = await whole_message(visit, message_id(visit))
    asked = {
        "thread": opened["thread"],
        "limit": min(_THREAD_PAGE, visit.journal.settings.max_page),
        "cursor": visit.query.get("cursor"),
    }
    found = await reading.list_messages(visit.call, parse(ListRequest, asked))
    # Receipts come with a get, and these gets share one round trip.
    others = (whole_message(visit, m["id"]) for m in found["messages"] if m["id"] != opened["id"])
    rest = await asyncio.gather(*others)
    html = await bodies.of_page([opened, *sorted(rest, key=lambda one: abs(one["seq"] - opened["seq"]))])
    shown = sorted([opened, *rest], key=lambda message: message["seq"])
    values = {"opened": opened, "messages": shown, "page": found, "reply_to": _reply_to(visit, opened)}
    return visit.show(
        "thread.html",
        error.status if error else 200,
        error=error,
        key=_key(visit, error),
        html=html,
        **values,
    )


def _reply_to(visit: Visit, message: Message) -> str:
    """One who steps into others' conversation writes to both sides."""
    assert visit.visitor
    everyone = [message["from"], *(() if message["state"] else message["to"])]
    return ", ".join(
        name for name in dict.fromkeys(everyone) if name not in (visit.visitor.agent["name"], names.SYSTEM)
    )


def _key(visit: Visit, error: PostroomError | None) -> str:
    """A form that is sent twice stores one message. After a refusal its text will change, so it needs a new key."""
    return (error and error.code == "unconfirmed" and visit.form.get("idempotency_key")) or uuid.uuid4().hex


async def _send(visit: Visit, **fixed: Any) -> Response:
    filled = {name: value for name, value in visit.form.items() if value.strip() or name == "subject"}
    sent = await sending.send(visit.call, parse(Draft, filled | fixed))
    return go(f"/mail/{sent['id']}#m{sent['seq']}")


@page("/mail/{id}", "POST")
async def act(visit: Visit) -> Response:
    """A reply, or one of a message's buttons."""
    call, form = visit.call, visit.form
    target = names.message_id(form.get("id", ""))
    try:
        if "mark" in form:
            await deliveries.mark(call, parse(MarkRequest, {"ids": [target], "as": form["mark"]}))
        elif "move" in form:
            await tasks.move_task(call, target, parse(MoveRequest, {"state": form["move"]}))
        elif "retract" in form:
            await retraction.retract(call, target, RetractRequest(purge=False))
        else:
            return await _send(visit, in_reply_to=message_id(visit))
    except PostroomError as error:
        return await _show_thread(visit, error)
    return go(f"/mail/{message_id(visit)}")


@page("/compose")
async def compose(visit: Visit) -> Response:
    return await _show_compose(visit)


@page("/compose", "POST")
async def send(visit: Visit) -> Response:
    try:
        return await _send(visit)
    except PostroomError as error:
        return await _show_compose(visit, error)


async def _show_compose(visit: Visit, error: PostroomError | None = None) -> Response:
    try:
        agents = (await roster.list_agents(visit.call, roster.RosterRequest(project="*")))["agents"]
    except PostroomError:
        agents = []  # The suggestions can go; what the person wrote must come back.
    return visit.show(
        "compose.html", error.status if error else 200, error=error, agents=agents, key=_key(visit, error)
    )


@page("/work")
async def work(visit: Visit) -> Response:
    owed, awaiting = await workload.open_work(visit.call)
    return visit.show("work.html", owed=owed, awaiting=awaiting)
