"""The board of tasks and questions, one task among those it depends on, and the reservations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from starlette.responses import Response

from postroom.core.errors import NotFound
from postroom.core.mailbox import rendering
from postroom.core.mailbox.responses import Message
from postroom.core.model.fields import parse
from postroom.core.model.paging import Cursor
from postroom.core.reservations import holding, waiting
from postroom.core.reservations.responses import Reservations
from postroom.core.work import dependencies, workload
from postroom.core.work.workload import OpenItem
from producer.console import drawing
from producer.console.actions import ACTIONS, Action, acting_page
from producer.console.mail_actions import whole_message
from producer.console.visits import Visit

_COLUMNS = ("held", "ready", "blocked", "stale", "scheduled", "questions")
# Rows of each list on the board, and of one list by itself.
_GLIMPSE, PAGE = 10, 100
_DRAWN_EACH_SIDE = 20


@dataclass(frozen=True, slots=True)
class Section:
    """Some of a list's rows. `items` has what is known of those that are open."""

    messages: list[Message]
    items: Mapping[int, OpenItem]
    total: int
    # How many rows come before the next page, if there is one.
    next_cursor: int | None


async def sections(
    visit: Visit, lists: Mapping[str, Sequence[OpenItem]], *, ended: Mapping[str, list[int]]
) -> dict[str, Section]:
    """The first rows of each list. If the query has `show`, a page of that one list."""
    items = {item.seq: item for some in lists.values() for item in some}
    seqs = {name: [item.seq for item in some] for name, some in lists.items()} | dict(ended)
    only, start = (
        visit.query.get("show"),
        int(parse(Cursor, {"cursor": visit.query.get("cursor")}).cursor or 0),
    )
    if only and only not in seqs:
        raise NotFound("This page has no such list.")
    end = start + (PAGE if only else _GLIMPSE)
    shown = {name: some[start:end] for name, some in seqs.items() if only in (None, name)}
    messages = await rendering.by_seq(visit.call, (seq for some in shown.values() for seq in some))
    return {
        name: Section(
            [messages[seq] for seq in some if seq in messages],
            items,
            len(seqs[name]),
            end if len(seqs[name]) > end else None,
        )
        for name, some in shown.items()
    }


@acting_page("/work")
async def board(visit: Visit) -> Response:
    items, agent = await workload.open_work(visit.call), visit.query.get("agent", "").strip().lower()
    if agent:
        items = [item for item in items if agent in item.agents]
    lists = {name: [item for item in items if item.column == name] for name in _COLUMNS}
    finished = {} if agent else {"finished": await workload.ended(visit.call, PAGE + 1)}
    found = await sections(visit, lists, ended=finished)
    return visit.show("work.html", sections=found, open_count=len(items))


@acting_page("/work/reservations")
async def reservations(visit: Visit) -> Response:
    found = await _reserved(visit)
    waiters = await waiting.waiting_for(visit.call, found["reservations"])
    return visit.show("reservations.html", page=found, waiters=waiters)


@acting_page("/work/{id}")
async def task(visit: Visit) -> Response:
    message = await whole_message(visit, visit.request.path_params["id"])
    if not message["task"]:
        raise NotFound("This message is not a task.")
    linked = await dependencies.around(visit.call, message["seq"], _DRAWN_EACH_SIDE)
    tasks = await rendering.by_seq(visit.call, linked.needs)
    picture = drawing.dependencies(message["seq"], tasks, linked.needs) if len(tasks) > 1 else None
    return visit.show("task.html", message=message, picture=picture, cut=linked.cut)


async def _reserved(visit: Visit) -> Reservations:
    asked = parse(holding.ListRequest, {"project": "*", "cursor": visit.query.get("cursor")})
    return await holding.list_reservations(visit.call, asked)


async def _release(visit: Visit, id: str) -> None:
    await holding.release_reservation(visit.call, id)


async def _describe(visit: Visit, id: str) -> str:
    found = (await _reserved(visit))["reservations"]
    return next((f"{one['holder']}: {', '.join(one['paths'])}" for one in found if one["id"] == id), id)


ACTIONS.update(
    free=Action(
        _release,
        "Release",
        "Released.",
        (
            "Others may then reserve and edit these paths. Its holder is told, and so is whoever waited for only this.",
        ),
        describe=_describe,
    )
)
