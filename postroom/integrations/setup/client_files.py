"""One client's files in one repository, and which of their settings are Postroom's."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from postroom import connected
from postroom.core.config.home import Home
from postroom.integrations.commands import Commands
from postroom.integrations.dialects import Dialect
from postroom.integrations.identity import Identity
from postroom.integrations.setup import entries, notes, setups
from postroom.integrations.setup.notes import Note
from postroom.integrations.setup.settings_files import Place, SettingsFile, at
from postroom.integrations.setup.setups import OWN_FILE_MARK, SERVER, Extra, Setup

# Gemini CLI loads only the servers in this list, and all of them if it is missing or empty.
ALLOWED = Extra(".gemini/settings.json", ("mcp", "allowed"), SERVER, listed=True)
USERS_POLICIES = Extra(ALLOWED.file, ("policyPaths",), "~/.gemini/policies", listed=True)


def are_mentioned(dialect: Dialect, repository: Path) -> bool:
    """False if the client's files surely have nothing of Postroom's, so that a fault in them is not ours to report."""
    return any(
        connected.mentions_postroom(repository / name) for name in _names(_fullest(dialect, repository))
    )


class ClientFiles:
    """The attributes describe the files as they were read. The methods change them in memory only."""

    def __init__(self, dialect: Dialect, repository: Path, home: str | None) -> None:
        """`home` is for settings that name none."""
        self.repository, self.setup = repository, _fullest(dialect, repository)
        self.files = {name: SettingsFile(repository / name) for name in _names(self.setup)}
        self.server = entries.server(self.files[self.setup.servers_file].settings(), self.setup)
        self.hooks = dict(entries.hooks(self.files[self.setup.hooks_file].settings()))
        self.written = self.server or next(iter(self.hooks.values()), None)
        named = self.written.options.get("--home", "") if self.written else ""
        self.home = Home.find(named if Path(named).is_absolute() else home)
        self.note = notes.load(self.home, repository, dialect.name) or Note(list(self._surely_added()))

    @property
    def folders(self) -> list[str]:
        """The deepest first."""
        return sorted({str(folder) for name in self.files for folder in Path(name).parents[:-1]})[::-1]

    def empty_places(self) -> Iterator[Place]:
        for folder in self.folders:
            with suppress(OSError):
                if not any((self.repository / folder).iterdir()):
                    yield (folder,)
        for name in self.setup.settings_files:
            if self.files[name].path.exists():
                yield from _empty_places(self.files[name].settings(), (name,))

    def remove_server(self) -> None:
        if self.server:
            self._remove(self.setup.servers_file, (self.setup.servers_key, SERVER))

    def remove_hooks(self, *, only: str | None = None) -> None:
        name = self.setup.hooks_file
        # From the end, so that the places of the others hold.
        for place, hook in reversed(list(entries.hooks(self._settings(name)))):
            if only in (None, hook.does):
                # A client refuses a group that has a matcher and no hooks.
                alone = place[-2] == "hooks" and len(self._settings(name, *place[:-1])) == 1
                self._remove(name, place[:-2] if alone else place)

    def remove_extra(self, extra: Extra) -> None:
        if extra.file not in self.setup.settings_files:
            return
        settings = self._settings(extra.file)
        would_allow_all = extra == ALLOWED and at(settings, extra.place) == [SERVER]
        # Cursor runs no hook from a file without it.
        is_needed = extra.place == ("version",) and entries.has_any_hook(settings)
        if (place := entries.extra(settings, extra)) and not would_allow_all and not is_needed:
            self._remove(extra.file, place)

    def remove_own_files(self) -> None:
        for name in self.setup.own_files:
            if self.files[name].is_marked(OWN_FILE_MARK):
                self.files[name].replace("", OWN_FILE_MARK)

    def _remove(self, name: str, place: Place) -> None:
        self.files[name].remove(place, keep=[empty[1:] for empty in self.note.empty if empty[:1] == (name,)])

    def _settings(self, name: str, *place: str | int) -> Any:
        return at(self.files[name].settings(), place)

    def _surely_added(self) -> Iterator[Extra]:
        """For settings with no note: they were moved, or cloned, or are the first release's."""
        if not self.written:
            return
        # The first release set only Cursor's version, and gave its server no --client.
        is_later = self.server and "--client" in self.server.options
        for extra in self.setup.extras:
            if extra.place == ("version",) or (is_later and self._is_surely_ours(extra)):
                yield extra
        paths = self._settings(self.setup.servers_file, *USERS_POLICIES.place)
        for path in paths if isinstance(paths, list) else ():
            # Wherever the repository was then.
            if any(str(path).endswith(f"/{name}") for name in self.setup.own_files):
                yield Extra(USERS_POLICIES.file, USERS_POLICIES.place, path, listed=True)
                if paths == [USERS_POLICIES.value, path]:
                    yield USERS_POLICIES

    def _is_surely_ours(self, extra: Extra) -> bool:
        """It names Postroom, or the file has nothing else but Postroom's server."""
        settings, servers = self._settings(extra.file), self.setup.servers_key
        alone = set(settings) == {*extra.place, servers} and list(settings[servers]) == [SERVER]
        return alone or extra.value == f"mcp__{SERVER}"


def _fullest(dialect: Dialect, repository: Path) -> Setup:
    """Every file and setting that `connect` may write for a client."""
    return setups.for_client(Commands(dialect, Identity()), repository, wake=True)


def _names(setup: Setup) -> list[str]:
    return [*setup.settings_files, *setup.own_files]


def _empty_places(value: Any, place: Place) -> Iterator[Place]:
    if value in ({}, []):
        yield place
    elif isinstance(value, dict) and len(place) <= 3:
        for key, inner in value.items():
            yield from _empty_places(inner, (*place, key))
