"""How far the hooks have told a session of its mail."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from postroom.integrations import desk


class Bookmark(NamedTuple):
    after: int = 0
    # The ids that were told out of turn, by the briefing or after a tool call. A released task waits at a later
    # place than its seq, so `after` would miss it.
    shown: Sequence[str] = ()
    # As `after`, for the mail that is told mid-turn.
    urgent_after: int = 0
    # The session's start could not attach, or its notice did not reach the model.
    briefing_owed: bool = False
    # By sender, how many wakes in a row were for mail that asked nothing. See damping.py.
    idle_wakes: Mapping[str, int] = {}


def load(path: Path) -> Bookmark:
    stored = desk.read(path)
    try:
        found = Bookmark(**{name: stored[name] for name in Bookmark._fields if name in stored})
        return found._replace(
            after=max(0, int(found.after)),
            shown=list(found.shown),
            urgent_after=max(0, int(found.urgent_after)),
            idle_wakes=dict(found.idle_wakes),
        )
    except (ValueError, TypeError):
        return Bookmark()


def save(path: Path, bookmark: Bookmark) -> None:
    desk.write(path, bookmark._asdict())
