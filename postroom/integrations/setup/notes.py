"""What `connect` notes in the home about a repository, so that `disconnect` removes nothing of the user's."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from postroom import connected
from postroom.core.config.home import Home
from postroom.integrations import repositories
from postroom.integrations.setup.settings_files import Place
from postroom.integrations.setup.setups import Extra


@dataclass(frozen=True)
class Note:
    # The settings outside Postroom's own entries that `connect` set.
    added: Sequence[Extra] = ()
    # What was there, but empty, and so would be taken for `connect`'s: a folder or a file, then any keys in it.
    empty: Sequence[Place] = ()
    # None if that is not known.
    wake: bool | None = None


def load(home: Home, repository: Path, client: str) -> Note | None:
    try:
        noted = repositories.records(home)[str(repository)][client]
        added = [Extra(**extra | {"place": tuple(extra["place"])}) for extra in noted["added"]]
        return Note(added, [tuple(place) for place in noted["empty"]], noted["wake"])
    except (KeyError, TypeError):
        return None


def keep(home: Home, repository: Path, client: str, note: Note) -> None:
    with repositories.changing(home) as records:
        records.setdefault(str(repository), {})[client] = asdict(note)


def forget(home: Home, repository: Path, client: str) -> None:
    if str(repository) in repositories.records(home):
        with repositories.changing(home) as records:
            records.get(str(repository), {}).pop(client, None)
            if not connected.names_in(repository):
                records.pop(str(repository), None)
