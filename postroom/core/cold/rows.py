"""An old message's state, as the database keeps it, and the sorted sets that list it."""

import hashlib
from collections.abc import Iterator
from typing import NotRequired, TypedDict

from postroom.core.cold.scripts import Leaver
from postroom.core.journal.events import Event


class State(TypedDict):
    # Its hash in Redis. `journal/lib/keys.lua` describes these four.
    fields: dict[str, str]
    moves: NotRequired[list[str]]
    forwards: NotRequired[list[str]]
    successors: NotRequired[list[str]]
    # The sets of other messages, and of its thread, that list it: each one's name, and the seq or thread that it is of.
    links: NotRequired[dict[str, int | str]]


def state_of(leaver: Leaver, event: Event) -> State:
    sent, fields = event["message"], leaver["fields"]
    state: State = {"fields": fields}
    for name in ("moves", "forwards", "successors"):
        if leaver.get(name):
            state[name] = list(leaver[name])
    owners = [
        ("thread", sent.get("thread")),
        ("replies", sent.get("parent")),
        ("followups", int(fields.get("follows", 0))),
        *(("dependents", seq) for seq in sent.get("needs", ())),
    ]
    if links := {f"{sort}:{of}": of for sort, of in owners if of}:
        state["links"] = links
    return state


def sets_of(seq: int, state: State) -> dict[str, int]:
    """Each set that an `apply.lua` has put a message in, with its score there. It must be no open work."""
    fields = state["fields"]
    sender, priority, asker = fields["from"], fields.get("priority"), fields.get("asker")
    sets = {"messages": seq, f"outbox:{sender}": seq}
    for field, bucket in fields.items():
        if field[0] == "@":
            name, (_, marked, standing, archived, _) = field[1:], bucket.split(":")
            sets[f"inbox:{name}:{bucket}"] = sets[f"pair:{name}:{sender}:{archived}"] = seq
            important = priority in ("urgent", "high") or asker in (name, "*")
            unhandled = (marked, archived) == ("unread", "0") and standing != "blocked"
            if important and unhandled and "retracted" not in fields:
                sets[f"important:{name}:{'urgent' if priority == 'urgent' else 'other'}"] = seq
    if "links" in state:
        sets |= dict.fromkeys(state["links"], seq)
    if "moves" in state and not (last := state["moves"][-1]).endswith(":imported"):
        sets |= dict.fromkeys(_lists_of_ended(fields), int(last.partition(":")[0].rstrip("!")))
    return sets


def _lists_of_ended(fields: dict[str, str]) -> Iterator[str]:
    yield from ("tasks:ended", f"tasks:ended:{fields['from']}")
    if "assignee" in fields:
        yield f"tasks:ended:{fields['assignee']}"
    if fields["task"] not in ("completed", "canceled"):
        yield from ("tasks:failed", f"tasks:failed:{fields['from']}")


def shown_with(state: State, *, whole: bool) -> list[int]:
    """The other messages that a script is likely to read in order to show this one."""
    fields = state["fields"]
    names = ("subject_from", "subject_via", "supersedes", "forwards", *(("needs",) if whole else ()))
    seqs = [seq for name in names if name in fields for seq in fields[name].split()]
    moves = state.get("moves", [])
    notices = (move.partition(":")[0] for move in (moves if whole else moves[-1:]))
    return [int(seq) for seq in (*seqs, *state.get("successors", ())[-1:], *notices) if seq.isdecimal()]


def set_number(name: str) -> int:
    """A name may be longer than an index allows, and there are several rows for each message."""
    return int.from_bytes(digest(name)[:8], signed=True)


def digest(name: str) -> bytes:
    return hashlib.blake2b(name.encode(errors="replace"), digest_size=16).digest()
