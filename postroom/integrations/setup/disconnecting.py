"""Taking Postroom's entries out of a client's settings. All else in them stays as it is."""

from contextlib import suppress
from pathlib import Path

from postroom.integrations.dialects import Dialect
from postroom.integrations.setup import notes
from postroom.integrations.setup.client_files import ClientFiles


def plan(dialect: Dialect, repository: Path, home: str | None) -> ClientFiles:
    """The files, changed in memory. Raises if any of them cannot take its change."""
    found = ClientFiles(dialect, repository, home)
    found.remove_server()
    found.remove_hooks()
    found.remove_own_files()
    for extra in found.note.added:
        found.remove_extra(extra)
    return found


def tidy(client: str, found: ClientFiles) -> None:
    """Once the files are saved."""
    notes.forget(found.home, found.repository, client)
    for folder in found.folders:
        if (folder,) not in found.note.empty and any(file.changed for file in found.files.values()):
            # Only an empty one goes.
            with suppress(OSError):
                (found.repository / folder).rmdir()
