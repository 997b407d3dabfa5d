"""What one move takes out of Redis, worked out from what `choose_leavers.lua` gave."""

import logging
import uuid
from collections import defaultdict
from typing import Any, NamedTuple

from postroom.core.cold import rows
from postroom.core.cold.scripts import Chosen, Leaver
from postroom.core.journal import events
from postroom.core.journal.events import Damaged, Event

log = logging.getLogger("postroom.moving")


class Message(NamedTuple):
    seq: int
    id: str
    state: rows.State
    sets: dict[str, int]
    text: bytes | None
    stamp: str

    @property
    def id_bytes(self) -> bytes:
        return uuid.UUID(self.id).bytes


class Page:
    """A damaged event moves as it is, so that `verify` still names it. A damaged message stays in Redis."""

    def __init__(self, chosen: Chosen, *, restoring: bool) -> None:
        self.chosen, self._restoring = chosen, restoring
        # Each one's seq, time, JSON and checksum.
        self.events: list[tuple[int, int, bytes, str]] = []
        self.messages: list[Message] = []
        self.unfit: list[int] = []
        self.latest_at = 0
        self._parsed: dict[int, Event] = {}
        self._changed: list[int] = []
        at = 0
        for seq, (stored, checksum) in enumerate(chosen["events"], chosen["after"] + 1):
            at = self._parse(seq, stored, checksum) or at
            self.events.append((seq, at, stored.encode(), checksum))
            self.latest_at = max(self.latest_at, at)
        for leaver in chosen["messages"]:
            try:
                self.messages.append(self._message(leaver))
            except (Damaged, LookupError, ValueError):
                log.warning("damaged_message_stays seq=%s", leaver["seq"])
                self.unfit.append(leaver["seq"])

    @property
    def is_empty(self) -> bool:
        return not (self.events or self.messages or self.unfit or self.chosen["listed"])

    def eviction(self) -> dict[str, Any]:
        """The arguments of `evict.lua` that come from the page."""
        members: dict[str, list[int]] = defaultdict(list)
        owners: dict[str, int | str] = {}
        for message in self.messages:
            owners |= message.state.get("links", {})
            for name, score in message.sets.items():
                members[name] += (score, message.seq)
        return {
            "base": self.chosen["version"],
            "through": self.chosen["through"],
            "latest_at": self.latest_at,
            "oldest_changed": min(self._changed, default=None),
            "messages": [
                {"seq": one.seq, "stamp": one.stamp, "id": one.id, "has_lists": len(one.state) > 1}
                for one in self.messages
            ],
            "unfit": self.unfit,
            "sets": [_set(name, listed, owners.get(name)) for name, listed in members.items()],
            "retries": list(self.chosen["retries"]),
            "listed": self.chosen["listed"],
        }

    def _parse(self, seq: int, stored: str, checksum: str) -> int | None:
        """Gives its time."""
        try:
            event = self._parsed[seq] = events.parse({"seq": seq, "event": stored, "sum": checksum})
        except Damaged:
            return None
        self._changed += events.messages_changed(event)
        return int(event["at"])

    def _message(self, leaver: Leaver) -> Message:
        seq, text = leaver["seq"], leaver.get("text")
        event = self._parsed.get(seq) or events.parse(leaver)
        # A restore meets a message without its text before the event that purged it.
        if text or not (self._restoring or "purged" in leaver["fields"] or "textless" in leaver):
            events.check_text(event, text or "")
        state = rows.state_of(leaver, event)
        id = event["message"]["id"].removeprefix("MESSAGE:")
        return Message(
            seq, id, state, rows.sets_of(seq, state), text.encode() if text else None, leaver["stamp"]
        )


def _set(name: str, members: list[int], of: int | str | None) -> dict[str, Any]:
    if name.startswith("inbox:"):
        # A bucket has five parts, and a group's name has a colon.
        return {"name": name, "members": members, "owner": name.removeprefix("inbox:").rsplit(":", 5)[0]}
    return {"name": name, "members": members} | ({"of": of} if of else {})
