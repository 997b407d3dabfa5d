"""Listing and getting mail. Neither changes a delivery."""

from typing import Any

from postroom.core.journal import steps
from postroom.core.mailbox import messages, rendering, scripts
from postroom.core.mailbox.requests import GetRequest, ListRequest
from postroom.core.mailbox.responses import Message, Page
from postroom.core.mailbox.tool_results import MOST_IMPORTANT, as_data, by_freshness, compact, led_by
from postroom.core.model import limits, times
from postroom.core.model.fields import MessageId
from postroom.core.operation import Call, Tool, ToolResult, Who, operation


async def _list_for_a_model(call: Call, request: ListRequest) -> ToolResult:
    await call.require(Who.AGENT)
    request = request.model_copy(update={"limit": request.limit or 20})
    page, hidden = await _list(call, request, most_important=None if request.cursor else MOST_IMPORTANT)
    rest = {name: value for name, value in page.items() if name != "messages"}
    return led_by(hidden, as_data({**by_freshness(page["messages"]), **rest}))


@operation(
    "GET /v1/messages",
    who=Who.AGENT,
    tool=Tool(
        "list_messages",
        "List mail, newest first, as previews unless full. mailbox is a group:NAME or an agent that lets you read. "
        "To find something, prefer query_messages. Only total 0 proves absence.",
        read_only=True,
        run=_list_for_a_model,
    ),
)
async def list_messages(call: Call, request: ListRequest) -> Page:
    """A page of mail, newest first."""
    page, _ = await _list(call, request, most_important=None)
    return page


def selection(call: Call, request: ListRequest) -> dict[str, Any]:
    """A request's filters and its page, as `lib/listing.lua` takes them."""
    limits.check_label(call.settings, "thread", request.thread)
    return {
        "box": request.box or ("all" if request.thread else "inbox"),
        "mailbox": request.mailbox,
        "state": request.state,
        "freshness": request.freshness,
        "kind": request.kind,
        "sender": request.sender,
        "thread": request.thread,
        "priority": request.priority,
        "task_state": request.task_state,
        "since_ms": times.to_ms(request.since) if request.since else None,
        "until_ms": times.to_ms(request.until) if request.until else None,
        "archived": request.archived,
        "before": int(request.cursor) if request.cursor else None,
        "limit": limits.page_size(call.settings, request.limit, default=50),
        "scan_limit": call.settings.max_scan,
    }


async def _list(
    call: Call, request: ListRequest, *, most_important: int | None
) -> tuple[Page, list[Message]]:
    """The page, and the important mail that matches but is not on it."""
    asked = scripts.list_messages(
        **selection(call, request), full=request.full, most_important=most_important
    )
    reply = await steps.run_whole(call.read, asked)
    found = reply.result
    page: Page = {
        "messages": await rendering.complete(call, found["messages"], reply, full=request.full),
        "total": found["total"],
        "total_exact": found["exact"],
        "next_cursor": str(found["next"]) if "next" in found else None,
    }
    return page, await rendering.complete(call, found.get("important", ()), reply, full=False)


@operation(
    "GET /v1/messages/{id}",
    who=Who.AGENT,
    tool=Tool(
        "get_message",
        "One message, with its task and receipts. Ranges are in characters.",
        read_only=True,
        show=lambda message: as_data(compact(message)),
    ),
)
async def get_message(call: Call, id: MessageId, request: GetRequest) -> Message:
    """One message, whole or with a range of its body. This does not mark it read."""
    reply = await call.read(scripts.get_message(id=id))
    message = messages.shape(reply.result, reply, full=True)
    message["body_chars"] = len(message["body"])
    message["body"] = message["body"][request.body_offset :][: request.body_limit]
    return message
