"""Reading the record out of one journal, and replaying it into another."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from postroom.core.jobs import backfill_of
from postroom.core.journal import Journal
from postroom.core.office import Office
from postroom.core.tokens import Caller
from postroom.core.wire import JournalPage

# An event's `seq`, its JSON (`event`) and `sum`, with its message's `text`, or `purged` if that is gone.
Entry = dict[str, Any]

PAGE = {"limit": 500, "max_bytes": 2**20}


async def page(office: Office, caller: Caller, after: int) -> JournalPage:
    await office.require_operator(caller)
    found = (await office.read("entries", caller, after=after, **PAGE)).result
    entries, head = list(found["entries"]), found["head"]
    more = entries and entries[-1]["seq"] < head
    return {"entries": entries, "total": head, "next_cursor": str(entries[-1]["seq"]) if more else None}


def restore(journal: Journal, source: Iterable[Entry], checksum: str) -> None:
    """Replay a whole record into an empty journal. If it is cut off, the same call finishes it."""
    journal.run("restore", restoring=checksum)
    remaining = iter(source)
    while some := list(islice(remaining, 200)):
        texts = (text for entry in some for text in (entry["event"], entry.get("text", "")))
        journal.run("replay", *texts, restoring=checksum)
    journal.run("restore", restoring=checksum, job=backfill_of("index"))
