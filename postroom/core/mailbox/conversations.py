"""Mail by thread, for a person to read: a mailbox's conversations, and all the messages of one."""

from dataclasses import dataclass

from postroom.core.journal import steps
from postroom.core.mailbox import reading, rendering, scripts
from postroom.core.mailbox.requests import ListRequest
from postroom.core.mailbox.responses import Message
from postroom.core.operation import Call

# A list counts this many of a conversation's messages, the newest.
_MOST_COUNTED = 100


@dataclass(frozen=True, slots=True)
class Thread:
    """What the caller may read of a thread, as seqs."""

    seqs: list[int]
    # The message that it is named after.
    root: int | None
    # The questions that the caller has yet to answer, the newest first.
    asking: list[int]


@dataclass(frozen=True, slots=True)
class Conversation:
    summary: scripts.Summary
    # The newest message that passes the filters, with the state that it has for the mailbox's owner.
    latest: Message
    # The message that began it, or `latest` if the caller can read none that did.
    first: Message


@dataclass(frozen=True, slots=True)
class Conversations:
    conversations: list[Conversation]
    next_cursor: str | None
    # The journal's last seq when the list was made. Mail that came later is not on it.
    through_seq: int


async def list_conversations(call: Call, request: ListRequest, *, with_archived: bool) -> Conversations:
    """Each thread comes once, in the place of its newest message that passes the request's filters."""
    asked = reading.selection(call, request)
    if with_archived:
        asked["archived"] = None
    reply = await steps.run_whole(call.read, scripts.list_conversations(**asked))
    found = reply.result
    newest = await rendering.complete(call, found["messages"], reply, full=False)
    summing = scripts.list_threads(
        threads=[one["thread"] for one in newest], most=_MOST_COUNTED, owner=request.mailbox
    )
    summaries = (await steps.run_whole(call.read, summing)).result["threads"]
    shown = {message["seq"] for message in newest}
    roots = await rendering.by_seq(
        call, (one["root"] for one in summaries if "root" in one and one["root"] not in shown)
    )
    conversations = []
    for latest, summary in zip(newest, summaries, strict=True):
        first = roots.get(summary.get("root", 0))
        if "others" in found:
            latest = _as_owner_has_it(latest, archived=latest["seq"] in found["archived"])
            first = first and _as_owner_has_it(first, archived=False)
        conversations.append(Conversation(summary, latest, first or latest))
    return Conversations(conversations, str(found["next"]) if "next" in found else None, found["head"])


async def read_thread(call: Call, name: str) -> Thread:
    first = part = (await call.read(scripts.read_thread(thread=name, after=0))).result
    root, seqs = first.get("root"), first["seqs"].split()
    while "after" in part:
        part = (await call.read(scripts.read_thread(thread=name, after=part["after"]))).result
        seqs += part["seqs"].split()
    return Thread([*filter(None, [root]), *map(int, seqs)], root, list(first["asking"]))


def _as_owner_has_it(message: Message, *, archived: bool) -> Message:
    """The caller may have received it too, and its own state must not pass for the owner's."""
    receipt = next(iter(message.get("receipts", ())), None)
    shown: Message = {**message, "state": None, "freshness": None, "archived": archived}
    shown.pop("copy", None)
    if receipt:
        shown["state"], shown["freshness"] = receipt["state"], receipt["freshness"]
        shown["copy"] = receipt.get("copy", False)
    return shown
