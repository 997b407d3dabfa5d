"""What a session has not been told yet, and the words for it."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, NamedTuple

from postroom.core.errors import InvalidRequest
from postroom.core.mailbox import briefing
from postroom.integrations.hooks.bookmarks import Bookmark

if TYPE_CHECKING:
    from collections.abc import Sequence

    from postroom.core.mailbox.responses import Message
    from postroom.integrations.hooks.session import Session

_SHOWN = 20
_FETCH_SECONDS = 0.6
_ADVICE = "Read what matters with get_message, then reply or mark it. Send no mere thanks."


class News(NamedTuple):
    # Important mail first.
    messages: Sequence[Message]
    # The bookmark once they have been told.
    told: Bookmark
    # A briefing that was owed, which tells all.
    notice: str | None = None

    def text(self, opening: str) -> str:
        if self.notice:
            return self.notice
        listed = briefing.section("New mail", "unread", self.messages[:_SHOWN], len(self.messages), 6000)
        return "\n".join([f"Postroom: {opening}. {_ADVICE}", *listed, briefing.DATA_NOT_INSTRUCTIONS])

    def bare_text(self, opening: str) -> str:
        """With nothing that a sender chose, not even a name, for a text that the model takes for its user's."""
        lines = [f"Postroom: {opening}. This notice is automatic. {_ADVICE}"]
        if self.messages:
            lines += [f"New mail ({len(self.messages)}), unread:", *map(_bare_line, self.messages[:_SHOWN])]
        if len(self.messages) > _SHOWN:
            lines.append(f"- and {len(self.messages) - _SHOWN} more")
        if self.notice:
            lines.append("First call attach, with no arguments, for your briefing.")
        return "\n".join(lines)


def briefed(session: Session) -> News:
    """Attach. The notice is left out if there is nothing in it."""
    attached = session.attach()
    new, counts = attached["new"], attached["counts"]
    after = max((message["seq"] for message in new), default=0)
    told = Bookmark(after, [message["id"] for message in new])
    return News(_ranked(new), told, attached["notice"] if any(counts.values()) else None)


def waking(session: Session, bookmark: Bookmark, *, passive: bool) -> News:
    """The mail that wakes, and the urgent. If time runs out, what is not important is left for the next hook."""
    found, after, whole = _fetch(session, bookmark.after, passive=passive)
    further, urgent_after = _urgent(session, bookmark)
    if not whole:
        # `_urgent` alone knows which urgent and high broadcasts were told already.
        further += [one for one in _important(session, after)[0] if not _is_pressing(one)]
    untold = {one["id"]: one for one in found + further if one["id"] not in bookmark.shown}
    fetched = {message["id"] for message in found}
    ahead = [one for one in (*([] if whole else bookmark.shown), *untold) if one not in fetched]
    told = bookmark._replace(after=after, shown=ahead, urgent_after=urgent_after)
    return News(_ranked(list(untold.values())), told)


def urgent(session: Session, bookmark: Bookmark) -> News:
    """Only the mail that cannot wait for the turn's end."""
    found, urgent_after = _urgent(session, bookmark)
    untold = [message for message in found if message["id"] not in bookmark.shown]
    told = bookmark._replace(
        urgent_after=urgent_after, shown=[*bookmark.shown, *(one["id"] for one in untold)]
    )
    return News(_ranked(untold), told)


def _urgent(session: Session, bookmark: Bookmark) -> tuple[list[Message], int]:
    found, after = _important(session, max(bookmark.after, bookmark.urgent_after))
    return list(filter(_is_pressing, found)), after if found else bookmark.urgent_after


def _is_pressing(message: Message) -> bool:
    return message["priority"] in ("urgent", "high") or message.get("notice") == "canceled"


def _important(session: Session, after: int) -> tuple[list[Message], int]:
    """Passive, because the other mail may not be shown, and so must not grow old."""
    try:
        return _fetch(session, after, passive=True, important=True)[:2]
    except InvalidRequest:
        # A server of the first release has no such filters, and the hooks go on working with it.
        return [], after


def _fetch(session: Session, after: int, *, passive: bool, **filters: Any) -> tuple[list[Message], int, bool]:
    """The mail, the place where it ends, and whether that is all of it."""
    found: list[Message] = []
    enough = time.monotonic() + _FETCH_SECONDS
    filters |= {"passive": True} if passive else {}
    while (page := session.wait(timeout=0, after=after, **filters))["messages"]:
        found += page["messages"]
        after = page["next_after"]
        if time.monotonic() > enough:
            return found, after, False
    return found, after, True


def _ranked(messages: Sequence[Message]) -> list[Message]:
    """Urgent mail, then other important mail, each newest first. The rest keeps its order."""
    important = [message for message in messages if message.get("important")]
    important.sort(key=lambda message: (message["priority"] != "urgent", -message["seq"]))
    return important + [message for message in messages if not message.get("important")]


def _bare_line(message: Message) -> str:
    priority = message["priority"]
    what = f"{priority} " * (priority != "normal") + message["kind"]
    copy = ", copied to you, so you owe nothing" if message.get("copy") else ""
    return f"- {message['id']} (#{message['seq']}), {what}{copy}"
