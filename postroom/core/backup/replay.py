"""The two ends of a backup. `postroom/exports.py` has the file between them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from typing_extensions import TypedDict

from postroom.core.backup import scripts
from postroom.core.journal.blocking import Journal
from postroom.core.journal.scripts import Entry, read_entries
from postroom.core.journal.upgrade import upgrade
from postroom.core.model.paging import Cursor
from postroom.core.operation import Call, Who, operation
from postroom.core.pipeline.job_state import backfill_of

_BATCH_EVENTS = 200
_BATCH_BYTES = 2**18


class JournalPage(TypedDict):
    entries: list[Entry]
    total: int
    next_cursor: str | None


@operation("GET /v1/journal", who=Who.OPERATOR)
async def read_journal(call: Call, request: Cursor) -> JournalPage:
    """The journal's entries in order, with their text, for an export (operator)."""
    page = read_entries(after=int(request.cursor or 0), limit=500, max_bytes=2**20, only_events=True)
    found = (await call.read(page)).result
    entries, head = list(found["entries"]), found["head"]
    more = entries and entries[-1]["seq"] < head
    return {"entries": entries, "total": head, "next_cursor": str(entries[-1]["seq"]) if more else None}


def restore(
    journal: Journal,
    source: Iterable[Entry],
    checksum: str,
    store_uploads: Callable[[], None] | None = None,
    make_room: Callable[[], bool] | None = None,
) -> None:
    """Replay a whole record into an empty journal. If it is cut off, the same call finishes it.

    `store_uploads` fills the database, while the journal serves nothing. `make_room` moves a page of mail there, if the
    journal needs that, and says whether it did.
    """
    # In this order, a journal that holds mail is refused without being upgraded.
    journal.run(scripts.begin_restore(restoring=checksum, any_format=True))
    upgrade(journal)
    if store_uploads:
        store_uploads()
    for batch in _batches(source):
        while batch:
            while make_room and make_room():
                pass
            done = journal.run(scripts.replay_events(*chain.from_iterable(batch), restoring=checksum))
            del batch[:done]
    journal.run(scripts.finish_restore(restoring=checksum, job=backfill_of("index")))


def _batches(source: Iterable[Entry]) -> Iterator[list[tuple[bytes, bytes]]]:
    """Each event's JSON and text."""
    batch: list[tuple[bytes, bytes]] = []
    size = 0
    for entry in source:
        event, text = entry["event"].encode(), entry.get("text", "").encode()
        if batch and (len(batch) == _BATCH_EVENTS or size + len(event) + len(text) > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append((event, text))
        size += len(event) + len(text)
    yield batch
