"""Taking Postroom's entries out of a client's settings. All else in them stays as it is."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from postroom.home import Home
from postroom.integrations import projects
from postroom.integrations.commands import Commands
from postroom.integrations.dialects import Dialect
from postroom.integrations.identity import Identity
from postroom.integrations.setup import entries, notes, setups
from postroom.integrations.setup.settings_files import Place, SettingsFile, at
from postroom.integrations.setup.setups import OWN_FILE_MARK, SERVER, Extra, Setup


def fullest(dialect: Dialect, project: Path) -> Setup:
    """Every file and setting that `connect` may write for a client."""
    return setups.for_client(Commands(dialect, Identity()), project, wake=True)


def is_mentioned(setup: Setup, project: Path) -> bool:
    """False if the client's files surely have nothing of Postroom's, so that a fault in them is not ours to report."""
    return any(
        projects.mentions_postroom(project / name) for name in (*setup.settings_files, *setup.own_files)
    )


class Plan(NamedTuple):
    # Changed in memory.
    files: Sequence[SettingsFile]
    # To call once they are saved.
    tidy: Callable[[], None]


def plan(dialect: Dialect, project: Path, home: str | None) -> Plan:
    setup = fullest(dialect, project)
    if not is_mentioned(setup, project):
        return Plan([], lambda: None)
    files = {name: SettingsFile(project / name) for name in (*setup.settings_files, *setup.own_files)}
    server, place = entries.server(files[setup.servers_file].settings(), setup), (setup.servers_key, SERVER)
    if server:
        files[setup.servers_file].remove(lambda settings: [place] if at(settings, place) else [])
    remove_hooks(files[setup.hooks_file], keep=())
    for name in setup.own_files:
        if files[name].is_marked(OWN_FILE_MARK):
            files[name].replace("", OWN_FILE_MARK)
    noted_in = Home.find(home or (server and server.options.get("--home")))
    added = notes.added(noted_in, project, dialect.name)
    # With no note, a value is known to be ours only if it names Postroom, or is all that is left of its file.
    for extra in setup.extras if added is None else added:
        if added is not None or SERVER in str(extra.value) or _is_all_that_is_left(extra, files[extra.file]):
            remove_extra(files[extra.file], extra)

    def tidy() -> None:
        notes.forget(noted_in, project, dialect.name)
        for folder in sorted({folder for name in files for folder in Path(name).parents[:-1]}, reverse=True):
            # Only an empty one goes.
            with suppress(OSError):
                (project / folder).rmdir()

    return Plan(list(files.values()), tidy)


def remove_hooks(file: SettingsFile, *, keep: Sequence[tuple[str, str]]) -> None:
    """`keep` has pairs of a client's event and Postroom's."""

    def unwanted(settings: Any) -> Iterator[Place]:
        return (place for place, hook in entries.hooks(settings) if (place[1], hook.does) not in keep)

    file.remove(unwanted)


def remove_extra(file: SettingsFile, extra: Extra) -> None:
    file.remove(lambda settings: filter(None, [entries.extra(settings, extra)]))


def _is_all_that_is_left(extra: Extra, file: SettingsFile) -> bool:
    return file.changed and list(file.settings()) == [extra.place[0]] and len(extra.place) == 1
