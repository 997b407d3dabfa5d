"""Bringing a journal that an earlier release wrote to this release's format."""

import logging

from postroom.core.journal import scripts
from postroom.core.journal.blocking import Journal
from postroom.core.journal.formats import FORMAT

log = logging.getLogger("postroom.upgrade")

# One for each format after the first, in order.
MIGRATIONS = (scripts.migrate_to_2,)


def upgrade(journal: Journal) -> None:
    """Returns once the journal has this format. Several processes may do it at once, and any may be killed."""
    if journal.outdated:
        log.info("upgrading_journal format=%s", FORMAT)
        for migration in MIGRATIONS:
            while not journal.run(migration(any_format=True)):
                pass
        log.info("upgraded_journal format=%s", FORMAT)
