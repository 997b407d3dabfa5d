"""Mail by thread, for a person to read: a mailbox's conversations, and all the messages of one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from postroom.core.journal import steps
from postroom.core.mailbox import reading, rendering, scripts
from postroom.core.mailbox.requests import ListRequest
from postroom.core.mailbox.responses import Message
from postroom.core.operation import Call

# A list counts this many of a conversation's messages, the newest.
MOST_COUNTED = 100


@dataclass(slots=True)
class Thread:
    """What the caller may read of a thread. Its lists are of seqs, the newest first."""

    seqs: list[int] = field(default_factory=list)
    # The message that it is named after.
    root: int | None = None
    # Of the mailbox's owner: how many it has not read, and the questions that it has not answered.
    unread: int = 0
    asking: list[int] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Conversation:
    thread: Thread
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
    found, owner = reply.result, request.mailbox
    newest = await rendering.complete(call, found["messages"], reply, full=False)
    threads = await _threads(call, [message["thread"] for message in newest], owner, MOST_COUNTED)
    pairs = list(zip(newest, threads, strict=True))
    roots = await rendering.by_seq(call, (t.root for m, t in pairs if t.root and t.root != m["seq"]))
    others = "others" in found
    conversations = []
    for message, thread in pairs:
        if others:
            message = _as_owner_has_it(message, archived=message["seq"] in found["archived"])
        first = roots.get(thread.root or 0)
        if first and others:
            first = _as_owner_has_it(first, archived=False)
        conversations.append(Conversation(thread, message, first or message))
    return Conversations(conversations, str(found["next"]) if "next" in found else None, found["head"])


async def read_thread(call: Call, name: str) -> Thread:
    (thread,) = await _threads(call, [name], None, None)
    return thread


async def _threads(call: Call, wanted: Sequence[str], owner: str | None, most: int | None) -> list[Thread]:
    threads = [Thread() for _ in wanted]
    place, before = 0, None
    while place < len(wanted):
        asked = scripts.list_threads(threads=wanted[place:], most=most, owner=owner, before=before)
        step = (await call.read(asked)).result
        for thread, part in zip(threads[place:], step["threads"], strict=False):
            thread.seqs += part["seqs"]
            thread.asking += part["asking"]
            thread.unread += part["unread"]
            thread.root = part.get("root")
        before = step.get("before")
        place += len(step["threads"]) - bool(before)
    return threads


def _as_owner_has_it(message: Message, *, archived: bool) -> Message:
    """The caller may have received it too, and its own state must not pass for the owner's."""
    receipt = next(iter(message.get("receipts", ())), None)
    shown: Message = {**message, "state": None, "freshness": None, "archived": archived}
    shown.pop("copy", None)
    if receipt:
        shown["state"], shown["freshness"] = receipt["state"], receipt["freshness"]
        shown["copy"] = receipt.get("copy", False)
    return shown
