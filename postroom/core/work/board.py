"""The tasks at a glance."""

from typing import Any, cast

from pydantic import Field

from postroom.core.journal import steps
from postroom.core.mailbox import rendering
from postroom.core.mailbox.tool_results import as_data, compact_all
from postroom.core.model import limits, times
from postroom.core.model.fields import Limit, Moment, Request
from postroom.core.operation import Call, Tool, ToolResult, Who, operation
from postroom.core.work import scripts
from postroom.core.work.responses import Board, BoardCounts

_COLUMNS = tuple(BoardCounts.__annotations__)


class BoardRequest(Request):
    since: Moment | None = Field(None, description="For ended tasks; a day ago by default.")
    limit: Limit | None = None


async def _list_for_a_model(call: Call, request: BoardRequest) -> ToolResult:
    await call.require(Who.AGENT)
    limit = request.limit or min(10, call.settings.max_page)
    board: dict[str, Any] = dict(await list_tasks(call, request.model_copy(update={"limit": limit})))
    counts = board.pop("counts")
    return as_data({"counts": counts, **{name: compact_all(tasks) for name, tasks in board.items() if tasks}})


@operation(
    "GET /v1/tasks",
    who=Who.AGENT_OR_OPERATOR,
    tool=Tool(
        "list_tasks",
        "Your tasks by state: the open ones, and those ended since (a day ago).",
        read_only=True,
        run=_list_for_a_model,
    ),
)
async def list_tasks(call: Call, request: BoardRequest) -> Board:
    """The open tasks that you may read, oldest first, and those that have ended, newest first."""
    limit = limits.page_size(call.settings, request.limit, default=50)
    since_ms = times.to_ms(request.since) if request.since else None
    reply = await steps.run_whole(call.read, scripts.list_tasks(limit=limit, since_ms=since_ms))
    lists, counts = reply.result["lists"], reply.result["counts"]
    board = {
        name: await rendering.complete(call, lists.get(name, ()), reply, full=False)
        for name in (*_COLUMNS, "prerequisites")
    }
    return cast("Board", {**board, "counts": {name: counts.get(name, 0) for name in _COLUMNS}})
