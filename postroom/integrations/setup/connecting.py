"""Putting Postroom's entries in a client's settings. A second run updates them in place."""

import re
from collections.abc import MutableMapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from postroom.core.errors import InvalidRequest
from postroom.integrations.commands import PROGRAM, Commands
from postroom.integrations.setup import entries, setups
from postroom.integrations.setup.client_files import ALLOWED, USERS_POLICIES, ClientFiles
from postroom.integrations.setup.notes import Note
from postroom.integrations.setup.settings_files import SettingsFile, Unfit, at
from postroom.integrations.setup.setups import OWN_FILE_MARK, SERVER, Extra, Setup

_RESULT_CHARS = "20000"


class Plan(NamedTuple):
    setup: Setup
    # Changed in memory.
    files: Sequence[SettingsFile]
    note: Note


def plan(commands: Commands, repository: Path, *, wake: bool) -> Plan:
    """Raises if any of the files cannot take its change."""
    setup = setups.for_client(commands, repository, wake=wake)
    _check_words(commands, setup)
    found = ClientFiles(commands.dialect, repository, commands.identity.home)
    # A note that has outlived its entries says nothing about the settings that are there now.
    files, last = found.files, found.note if found.written else Note()
    empty = list(dict.fromkeys([*last.empty, *found.empty_places()]))
    extras = _extras(setup, files[setup.servers_file].settings(), last)
    added = [one for one in extras if one in last.added or _is_unset(one, files[one.file].settings())]
    for extra in last.added:
        if extra not in extras:
            found.remove_extra(extra)
    if not wake:
        found.remove_hooks(only="wake")
        found.remove_own_files()
    files[setup.servers_file].change(lambda settings: _put_server(settings, setup, commands))
    files[setup.hooks_file].change(lambda settings: _put_hooks(settings, setup, commands))
    for extra in added:
        files[extra.file].change(partial(_put_extra, extra=extra))
    for name, text in setup.own_files.items():
        files[name].replace(text, OWN_FILE_MARK)
    wanted = {*setup.settings_files, *setup.own_files}
    touched = [file for name, file in files.items() if file.changed or name in wanted]
    return Plan(setup, touched, Note(added, empty, wake))


def _check_words(commands: Commands, setup: Setup) -> None:
    if (url := commands.identity.url) and "@" in urlsplit(url).netloc:
        raise InvalidRequest("The URL holds a login, which must not land in a settings file. Leave it out.")
    paths = [str(extra.value) for extra in setup.extras if extra.listed]
    for word in (*PROGRAM, *commands.options(), *paths):
        if re.search("[\ud800-\udfff]", word) or (setup.expands and re.search(setup.expands, word)):
            raise InvalidRequest(
                f"{commands.dialect.name} would misread {word!a} in its settings. Use a plainer path."
            )


def _extras(setup: Setup, settings: Any, last: Note) -> list[Extra]:
    """The set-up's, fitted to the lists that a Gemini CLI repository already has."""
    extras = list(setup.extras)
    if setup.servers_file == ALLOWED.file and at(settings, ALLOWED.place):
        extras.append(ALLOWED)
    # A list of the user's own has shut that folder out, and its rules may allow more.
    if at(settings, USERS_POLICIES.place) and USERS_POLICIES not in last.added:
        return [extra for extra in extras if extra != USERS_POLICIES]
    return extras


def _is_unset(extra: Extra, settings: Any) -> bool:
    return not entries.extra(settings, extra) if extra.listed else at(settings, extra.place) is None


def _put_extra(settings: Any, extra: Extra) -> None:
    value: Any = [extra.value] if extra.listed else extra.value
    for key in reversed(extra.place):
        value = {key: value}
    _fill(settings, value)


def _put_server(settings: Any, setup: Setup, commands: Commands) -> None:
    servers, earlier = _child(settings, setup.servers_key, {}), entries.server(settings, setup)
    words = commands.server(
        earlier.options.get("--result-chars", _RESULT_CHARS) if earlier else _RESULT_CHARS
    )
    launch = {"command": words} if setup.one_command_list else {"command": words[0], "args": words[1:]}
    if SERVER not in servers:
        servers[SERVER] = launch | setup.server_fields
        return
    if not earlier:
        raise Unfit(SERVER, f"The server named {SERVER} does not run `postroom mcp`: rename or remove it")
    server = servers[SERVER]
    for key, value in launch.items():
        if server.get(key) != value:
            server[key] = value
    _fill(server, setup.server_fields)


def _put_hooks(settings: Any, setup: Setup, commands: Commands) -> None:
    for entry in setup.hooks:
        listed = _child(_child(settings, "hooks", {}), entry.client_event, [])
        command, wanted = commands.hook(entry.event, *entry.flags), (entry.client_event, entry.event)
        earlier = [place for place, hook in entries.hooks(settings) if (place[1], hook.does) == wanted]
        for place in earlier:
            at(settings, place)["command"] = command
            _fill(at(settings, place), entry.fields)
        if not earlier:
            hook = {"type": "command", "command": command, **entry.fields}
            listed.append({"hooks": [hook]} if setup.grouped else hook)


def _fill(table: Any, fields: dict[str, Any]) -> None:
    """Add what is missing, and leave the user's own values."""
    for key, value in fields.items():
        if isinstance(value, dict):
            _fill(_child(table, key, {}), value)
        elif isinstance(value, list):
            present = _child(table, key, [])
            present.extend([item for item in value if item not in present])
        elif key not in table:
            table[key] = value


def _child(table: Any, key: str, empty: dict[str, Any] | list[Any]) -> Any:
    if table.get(key) is None:
        table[key] = empty
    kind, called = (list, "a list") if isinstance(empty, list) else (MutableMapping, "a set of named values")
    if not isinstance(table[key], kind):
        raise Unfit(key, f"{key} is not {called}")
    return table[key]
