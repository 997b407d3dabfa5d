"""The two ends of a backup. `postroom/exports.py` has the file between them."""

from collections.abc import Iterable
from itertools import islice

from typing_extensions import TypedDict

from postroom.core.backup import scripts
from postroom.core.journal.blocking import Journal
from postroom.core.journal.scripts import Entry, read_entries
from postroom.core.journal.upgrade import upgrade
from postroom.core.model.paging import Cursor
from postroom.core.operation import Call, Who, operation
from postroom.core.pipeline.job_state import backfill_of


class JournalPage(TypedDict):
    entries: list[Entry]
    total: int
    next_cursor: str | None


@operation("GET /v1/journal", who=Who.OPERATOR)
async def read_journal(call: Call, request: Cursor) -> JournalPage:
    """The journal's entries in order, with their text, for an export (operator)."""
    found = (await call.read(read_entries(after=int(request.cursor or 0), limit=500, max_bytes=2**20))).result
    entries, head = list(found["entries"]), found["head"]
    more = entries and entries[-1]["seq"] < head
    return {"entries": entries, "total": head, "next_cursor": str(entries[-1]["seq"]) if more else None}


def restore(journal: Journal, source: Iterable[Entry], checksum: str) -> None:
    """Replay a whole record into an empty journal. If it is cut off, the same call finishes it."""
    # In this order, a journal that holds mail is refused without being upgraded.
    journal.run(scripts.begin_restore(restoring=checksum, any_format=True))
    upgrade(journal)
    remaining = iter(source)
    while some := list(islice(remaining, 200)):
        texts = (text for entry in some for text in (entry["event"], entry.get("text", "")))
        journal.run(scripts.replay_events(*texts, restoring=checksum))
    journal.run(scripts.finish_restore(restoring=checksum, job=backfill_of("index")))
