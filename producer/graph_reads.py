"""A message's context. The graph finds the mail, and the journal then checks access and gives the text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from graph import context, queries
from postroom.core.errors import InvalidRequest
from postroom.core.journal import steps
from postroom.core.mailbox import view_access
from postroom.core.mailbox.responses import Context, Current, Message, Reason, TopicMail
from postroom.core.mailbox.tool_results import as_data, compact_all
from postroom.core.model.access import Scope
from postroom.core.model.fields import Label, MessageId, Request
from postroom.core.model.paging import Paging
from postroom.core.operation import Tool, ToolResult, Who, operation
from postroom.core.work.scripts import find_dependencies
from producer.services import ServiceCall
from producer.topic_reads import get_topic

# The replies, from the start of a thread, whose topics count for its other branches.
_OPENING = 20
_NOT_IN_GRAPH = (
    "Some of your mail is not in the graph yet, so mail may be missing here. "
    "Ask again shortly, or use list_messages, which is always current."
)
_NOT_SEARCHED = (
    "Some of your mail could not be searched yet, so do not conclude that there is no more. "
    "Ask again shortly, or use list_messages, which is always current."
)


class _ToolRequest(Request):
    id: MessageId | None = None
    topic: Label = None


async def _context_or_topic(call: ServiceCall, request: _ToolRequest) -> ToolResult:
    if request.id and not request.topic:
        return _show_context(await get_context(call, request.id))
    if request.topic and not request.id:
        return _show_topic(await get_topic(call, request.topic, Paging(limit=20)))
    raise InvalidRequest("Give either `id` or `topic`.")


def _show_context(found: Context) -> ToolResult:
    # A result that is too long is cut from its end, so what holds now comes first.
    lists: dict[str, Any] = {
        "current": compact_all(found["current"]),
        "ancestors": compact_all(found["ancestors"]),
        "replies": compact_all(found["replies"]),
        "related": compact_all(found["related"]),
        "prerequisites": compact_all(found["prerequisites"]),
        "dependents": compact_all(found["dependents"]),
        "topics": [topic["name"] for topic in found["topics"]],
    }
    shown = {
        name: some for name, some in lists.items() if some or name in ("ancestors", "replies", "related")
    }
    notes = {
        "Some of this mail was superseded. Go by `current`.": bool(found["current"]),
        _NOT_IN_GRAPH: not found["complete"],
    }
    return as_data({**shown, "complete": found["complete"], **_note(notes)})


def _show_topic(found: TopicMail) -> ToolResult:
    searched = found["found_by"] == "search"
    notes = {
        "No mail has this topic. Search found its words in these messages.": searched and found["total"] > 0,
        "No mail has this topic, and search found none with all its words.": searched and not found["total"],
        "Some of these messages have this topic. Search found its words in the rest.": found["found_by"]
        == "both",
        "There may be more mail on this than `total` says.": not found["total_exact"],
        "The name fits several `topics`, and this mixes them. Ask for one.": len(found["topics"]) > 1,
        "`others` are different topics with a like name. Ask for one if you meant it.": bool(found["others"]),
        _NOT_SEARCHED if searched else _NOT_IN_GRAPH: not found["complete"],
    }
    shown = {name: value for name, value in found.items() if value or name not in ("topics", "others")}
    return as_data({**shown, "messages": compact_all(found["messages"]), **_note(notes)})


def _note(sentences: Mapping[str, bool]) -> dict[str, str]:
    said = " ".join(sentence for sentence, applies in sentences.items() if applies)
    return {"note": said} if said else {}


_TOOL = Tool(
    "get_context",
    "What led to a message, its replies and related mail. Or the mail on a topic: a ticket, path or concept.",
    read_only=True,
    run=_context_or_topic,
)


@operation("GET /v1/messages/{id}/context", who=Who.AGENT, tool=_TOOL)
async def get_context(call: ServiceCall, id: MessageId) -> Context:
    """What led to a message, its replies, other mail on its topics, and a task's prerequisites and dependents."""
    clearance = await view_access.clearance(call, "graph", message_id=id)
    scope, seq = clearance.scope, clearance.seq or 0
    # The journal keeps a message's replies in order. The graph would have to read them all to find the first.
    replies = await view_access.oldest_replies(call, seq, queries.SHOWN)
    tasks = (await steps.run_whole(call.read, find_dependencies(seq=seq, most=queries.SHOWN))).result
    mail = await view_access.by_seq(call, [seq, *replies, *tasks["prerequisites"], *tasks["dependents"]])
    ancestors, opening = await _above(call, scope, mail.get(seq))
    mail |= await view_access.by_seq(call, {*ancestors, *opening} - mail.keys())

    def live(seqs: Iterable[int]) -> list[int]:
        # The graph may not have heard of a retraction yet, and a topic's name is part of the text.
        return [each for each in seqs if each in mail and not mail[each]["retracted"]]

    def listed(seqs: Iterable[int]) -> list[Message]:
        return [mail[each] for each in seqs if each in mail]

    shown, conversation = [seq, *ancestors, *replies], live({seq, *ancestors, *replies, *opening})
    found, reached = await call.services.graph.ask(
        lambda graph: context.surroundings(graph, scope, seq, conversation=conversation, shown=shown)
    )
    mail |= await view_access.by_seq(call, found.related.keys() - mail.keys())
    related = live(found.related)
    return {
        "ancestors": listed(ancestors),
        "replies": listed(replies),
        "related": [{**mail[each], "why": _reasons(found.related[each])} for each in related],
        "prerequisites": listed(tasks["prerequisites"]),
        "dependents": listed(tasks["dependents"]),
        "topics": _reasons(found.topics),
        "current": await _current(
            call, listed([*shown, *related, *tasks["prerequisites"], *tasks["dependents"]])
        ),
        "complete": clearance.complete(reached),
    }


async def _above(call: ServiceCall, scope: Scope, message: Message | None) -> tuple[list[int], list[int]]:
    """A reply's ancestors, and the first messages of its thread."""
    if not (message and message["in_reply_to"]):
        return [], []
    (ancestors, root), _ = await call.services.graph.ask(
        lambda graph: queries.ancestry(graph, scope, message["id"], message["thread"])
    )
    # A thread that was given a name has no root in the graph.
    first = root or next(iter(ancestors), None)
    return ancestors, [first, *await view_access.oldest_replies(call, first, _OPENING)] if first else []


async def _current(call: ServiceCall, shown: list[Message]) -> list[Current]:
    """The newest successor of each that was superseded, in the order of what they replace."""
    old = {message["seq"]: message["id"] for message in shown if "superseded_by" in message}
    replaced: dict[int, list[str]] = defaultdict(list)
    for seq, successor in (await view_access.newest_successors(call, list(old))).items():
        replaced[successor].append(old[seq])
    mail = await view_access.by_seq(call, replaced)
    return [
        {**message, "replaces": replaced[seq]} for seq, message in mail.items() if not message["retracted"]
    ]


def _reasons(topics: Iterable[context.Named]) -> list[Reason]:
    return [{"kind": kind, "name": name} for kind, name in topics]
