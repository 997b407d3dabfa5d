"""The access rule as a value. The journal reads it from live state, in `lua/lib/access.lua`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Scope:
    """One may read what `agent` sent and what was delivered to any of `inboxes`, or else `everything`."""

    agent: str
    inboxes: tuple[str, ...]
    everything: bool = False
