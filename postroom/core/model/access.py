"""The access rule as a value. `mailbox/lib/access.lua` reads it from the live state, and applies it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Scope:
    """One may read what `agent` sent and what was delivered to any of `inboxes`, or else `everything`."""

    agent: str
    inboxes: tuple[str, ...]
    everything: bool = False
