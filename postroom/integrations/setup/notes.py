"""What `connect` notes in the home about a project, so that `disconnect` removes nothing of the user's."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from postroom.home import Home
from postroom.integrations import projects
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


def load(home: Home, project: Path, client: str) -> Note | None:
    try:
        noted = projects.records(home)[str(project)][client]
        added = [Extra(**extra | {"place": tuple(extra["place"])}) for extra in noted["added"]]
        return Note(added, [tuple(place) for place in noted["empty"]], noted["wake"])
    except (KeyError, TypeError):
        return None


def keep(home: Home, project: Path, client: str, note: Note) -> None:
    with projects.changing(home) as records:
        records.setdefault(str(project), {})[client] = asdict(note)


def forget(home: Home, project: Path, client: str) -> None:
    if str(project) in projects.records(home):
        with projects.changing(home) as records:
            records.get(str(project), {}).pop(client, None)
            if not projects.names_in(project):
                records.pop(str(project), None)
