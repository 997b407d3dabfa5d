"""Which mail is worth a wake. Two agents that only acknowledge each other would otherwise spend tokens all night.

The server damps a long chain of replies. This also catches acknowledgements that are sent as new notes.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import islice, pairwise, takewhile

from postroom.core.mailbox.responses import Message
from postroom.core.model import names
from postroom.integrations.hooks.session import Session

_ROUNDS = 10
_GAP_SECONDS = 600
# How far back in the outbox an exchange is looked for. Among many agents, one page holds too little of each.
_MOST_SENT = 1000


def worth_a_wake(session: Session, messages: Sequence[Message], idle_wakes: Mapping[str, int]) -> bool:
    senders = {message["from"] for message in messages}
    if not all(map(_asks_nothing, messages)) or any(idle_wakes.get(name, 0) < _ROUNDS for name in senders):
        return bool(messages)
    with session.client() as client:
        outbox = islice(client.messages(box="outbox"), _MOST_SENT)
        sent = list(takewhile(lambda one: one["age_seconds"] < _ROUNDS * _GAP_SECONDS, outbox))
    latest = {message["from"]: message for message in sorted(messages, key=lambda message: message["seq"])}
    return not all(_is_answered_in_kind(message, sent) for message in latest.values())


def counted(idle_wakes: Mapping[str, int], messages: Sequence[Message]) -> dict[str, int]:
    """The counts after a wake for these messages."""
    asking = {message["from"] for message in messages if not _asks_nothing(message)}
    counts = dict(idle_wakes) | {one["from"]: idle_wakes.get(one["from"], 0) + 1 for one in messages}
    return {name: count for name, count in counts.items() if name not in asking}


def _asks_nothing(message: Message) -> bool:
    # A high reply may be no awaited answer, but the server damps a chain of those. It damps no urgent one.
    awaited = message.get("important") and message["in_reply_to"] and message["priority"] != "urgent"
    is_work = message["kind"] in ("question", "task") and not message.get("copy")
    return not (is_work or awaited or "notice" in message)


def _may_reach(sent: Message, name: str) -> bool:
    """A list does not say whom a broadcast or a group reached."""
    return any(
        address == name or names.is_broadcast(address) or names.is_group(address) for address in sent["to"]
    )


def _is_answered_in_kind(received: Message, sent: Sequence[Message]) -> bool:
    """Whether this agent has been keeping the exchange up. A sender that only reports, such as CI, always wakes."""
    answers = [one for one in sent if _may_reach(one, received["from"])][: _ROUNDS - 1]
    times = [datetime.fromisoformat(message["sent_at"]).timestamp() for message in (received, *answers)]
    quick = all(later - earlier < _GAP_SECONDS for later, earlier in pairwise(times))
    as_urgent = received["priority"] != "urgent" or all(one["priority"] == "urgent" for one in answers)
    return len(answers) == _ROUNDS - 1 and quick and as_urgent and all(map(_asks_nothing, answers))
