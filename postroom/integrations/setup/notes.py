"""What `connect` notes in the home about a project, so that `disconnect` removes nothing of the user's."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from postroom.home import Home
from postroom.integrations import projects
from postroom.integrations.setup.setups import Extra


def added(home: Home, project: Path, client: str) -> list[Extra] | None:
    """The settings outside Postroom's own entries that `connect` set. None if it left no note."""
    try:
        noted = projects.records(home)[str(project)][client]
        return [Extra(**extra | {"place": tuple(extra["place"])}) for extra in noted]
    except (KeyError, TypeError):
        return None


def keep(home: Home, project: Path, client: str, extras: Sequence[Extra]) -> None:
    with projects.changing(home) as records:
        records.setdefault(str(project), {})[client] = [asdict(extra) for extra in extras]


def forget(home: Home, project: Path, client: str) -> None:
    if str(project) in projects.records(home):
        with projects.changing(home) as records:
            records.get(str(project), {}).pop(client, None)
            if not projects.names_in(project):
                records.pop(str(project), None)
