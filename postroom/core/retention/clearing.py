"""Taking what a run has purged out of the stores' files."""

from typing import TYPE_CHECKING

from postroom.core.attachments.erasing import erase_dropped
from postroom.core.cold.purging import erase_purged
from postroom.core.errors import SetupError, TryLater, Unconfirmed
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.journal.rewriting import rewrite_aof
from postroom.core.retention import scripts

if TYPE_CHECKING:
    from postroom.core.database.asynchronous import AsyncDatabase


async def clear_files(journal: AsyncJournal, database: "AsyncDatabase | None") -> None:
    """Also clears what an earlier run left. If this fails at Redis, each producer still clears the database."""
    try:
        if seq := (await journal.read(scripts.find_in_files())).result:
            await rewrite_aof(journal.settings.require("journal_url"))
            await journal.change(scripts.note_rewritten(seq=seq))
        if database:
            await erase_dropped(journal, database)
            await erase_purged(journal, database)
    except (TryLater, SetupError) as error:
        raise Unconfirmed(
            f"Nobody can read the mail that was erased, but files may still hold it. {error.detail} "
            "The next run clears them."
        ) from error
