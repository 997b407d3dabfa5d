"""Erasing from the database the texts that the journal has purged."""

from postroom.core.cold import scripts, texts
from postroom.core.database.asynchronous import AsyncDatabase
from postroom.core.journal.asynchronous import AsyncJournal


async def erase_purged(journal: AsyncJournal, database: AsyncDatabase) -> None:
    """When this returns, the database holds no text that the journal had purged when it was called."""
    while seqs := list((found := (await journal.read(scripts.list_purging())).result)["seqs"]):
        await database.check()
        await database.write(texts.erase, seqs, found["version"])
        await journal.change(scripts.note_purged(seqs=seqs))
