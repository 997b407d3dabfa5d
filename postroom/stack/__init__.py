"""The local topology: every server and process of Postroom, on loopback, under one supervisor."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from postroom.core.config.home import Home
    from postroom.core.config.settings import Settings


def journal_only(home: "Home") -> AbstractContextManager["Settings"]:
    """Lock a home, start its journal alone, and give the settings that reach it. A new home is stamped."""
    # Imported late, so that `down` and Neo4j's launcher start without the Redis client and the settings.
    from postroom.stack import run

    return run.journal_only(home)
