"""Listing and getting mail. Neither changes a delivery."""

from postroom.core.mailbox import messages, scripts
from postroom.core.mailbox.requests import ListRequest
from postroom.core.mailbox.responses import Message, Page
from postroom.core.mailbox.tool_results import as_data, by_freshness, compact
from postroom.core.model import limits
from postroom.core.model.fields import MessageId
from postroom.core.operation import Call, Tool, ToolResult, Who, operation


async def _list_for_a_model(call: Call, request: ListRequest) -> ToolResult:
    page = await list_messages(call, request.model_copy(update={"limit": request.limit or 20}))
    return as_data({**by_freshness(page["messages"]), **{k: v for k, v in page.items() if k != "messages"}})


@operation(
    "GET /v1/messages",
    who=Who.AGENT,
    tool=Tool(
        "list_messages",
        "List mail, newest first, grouped as new, pending, stale, history, and other (not sent to you). Gives previews "
        "unless full. mailbox is another agent's that you may read. To find something, prefer query_messages.",
        read_only=True,
        run=_list_for_a_model,
    ),
)
async def list_messages(call: Call, request: ListRequest) -> Page:
    """A page of mail, newest first."""
    limits.check_label(call.settings, "thread", request.thread)
    reply = await call.read(
        scripts.list_messages(
            box=request.box or ("all" if request.thread else "inbox"),
            mailbox=request.mailbox,
            state=request.state,
            freshness=request.freshness,
            kind=request.kind,
            sender=request.sender,
            thread=request.thread,
            archived=request.archived,
            full=request.full,
            before=int(request.cursor) if request.cursor else None,
            limit=limits.page_size(call.settings, request.limit, default=50),
            scan_limit=call.settings.max_scan,
        )
    )
    found = reply.result
    return {
        "messages": messages.shape_all(found["messages"], reply.now_ms, full=request.full),
        "total": found["total"],
        "total_exact": found["exact"],
        "next_cursor": str(found["next"]) if "next" in found else None,
    }


@operation(
    "GET /v1/messages/{id}",
    who=Who.AGENT,
    tool=Tool(
        "get_message",
        "One whole message, with its task's state and its receipts. Does not mark it read.",
        read_only=True,
        show=lambda message: as_data(compact(message)),
    ),
)
async def get_message(call: Call, id: MessageId) -> Message:
    """One message, whole. This does not mark it read."""
    reply = await call.read(scripts.get_message(id=id))
    return messages.shape(reply.result, reply.now_ms, full=True)
