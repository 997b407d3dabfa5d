"""Filling a journal quickly, by replaying made-up events into it."""

import time
import uuid

import orjson

from postroom.core.backup.scripts import replay_events
from postroom.core.journal.events import checksum
from postroom.core.journal.formats import FORMAT


def registered(name):
    return {"type": "registered", "by": "postroom", "agent": {"name": name, "kind": "agent"}}, ""


def sent(sender, to, subject="A subject", body="", **fields):
    text = f"{subject}\0{body}"
    message = {"id": f"MESSAGE:{uuid.uuid4()}", "from": sender, "to": to, "kind": "note", "wake": "all"}
    message |= {"hash": checksum(text), "size": len(text.encode()), **fields}
    return {"type": "sent", "by": sender, "message": message}, text


def seed(journal, events):
    """Append these (event, text) pairs to a blocking Journal, and give their seqs."""

    def head():
        return int(journal.client.hget(f"{journal.prefix}meta", "seq") or 0)

    first, at = head() + 1, int(time.time() * 1000)
    pairs = [
        (orjson.dumps({"v": FORMAT, "seq": seq, "at": at, **event}).decode(), text)
        for seq, (event, text) in enumerate(events, first)
    ]
    while (done := head() + 1 - first) < len(pairs):
        words = (word for pair in pairs[done : done + 200] for word in pair)
        journal.run(replay_events(*words, restoring=""))
    return list(range(first, first + len(pairs)))
