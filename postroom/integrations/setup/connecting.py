"""Putting Postroom's entries in a client's settings. A second run updates them in place."""

import re
from collections.abc import MutableMapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from postroom.core.errors import InvalidRequest
from postroom.integrations.commands import PROGRAM, Commands
from postroom.integrations.setup import disconnecting, entries, setups
from postroom.integrations.setup.settings_files import SettingsFile, Unfit, at
from postroom.integrations.setup.setups import OWN_FILE_MARK, SERVER, Extra, Setup

_RESULT_CHARS = "20000"


class Plan(NamedTuple):
    setup: Setup
    # Changed in memory.
    files: Sequence[SettingsFile]
    # The settings outside Postroom's own entries that `connect` has set, this time or before.
    added: Sequence[Extra]


def plan(commands: Commands, project: Path, *, wake: bool, added: Sequence[Extra]) -> Plan:
    """Raises if any of the files cannot take its change. `added` is that of the last plan."""
    setup, fullest = (
        setups.for_client(commands, project, wake=wake),
        disconnecting.fullest(commands.dialect, project),
    )
    _check_words(commands, setup)
    files = {name: SettingsFile(project / name) for name in (*setup.settings_files, *fullest.own_files)}
    extras = [*setup.extras, *_allowance(files[setup.servers_file], setup, commands)]
    for extra in added:
        if extra not in extras:
            disconnecting.remove_extra(files[extra.file], extra)
    added = [extra for extra in extras if extra in added or _is_unset(extra, files[extra.file].settings())]
    files[setup.servers_file].change(lambda settings: _put_server(settings, setup, commands))
    wanted = [(entry.client_event, entry.event) for entry in setup.hooks]
    disconnecting.remove_hooks(files[setup.hooks_file], keep=wanted)
    files[setup.hooks_file].change(lambda settings: _put_hooks(settings, setup, commands))
    for extra in added:
        files[extra.file].change(partial(_put_extra, extra=extra))
    for name in fullest.own_files:
        if name in setup.own_files or files[name].is_marked(OWN_FILE_MARK):
            files[name].replace(setup.own_files.get(name, ""), OWN_FILE_MARK)
    return Plan(setup, [file for file in files.values() if file.changed or not file.is_empty], added)


def _check_words(commands: Commands, setup: Setup) -> None:
    if (url := commands.identity.url) and "@" in urlsplit(url).netloc:
        raise InvalidRequest("The URL holds a login, which must not land in a settings file. Leave it out.")
    paths = [str(extra.value) for extra in setup.extras if extra.listed]
    for word in (*PROGRAM, *commands.options(), *paths):
        if re.search("[\ud800-\udfff]", word) or (setup.expands and re.search(setup.expands, word)):
            raise InvalidRequest(
                f"{commands.dialect.name} would misread {word!a} in its settings. Use a plainer path."
            )


def _allowance(file: SettingsFile, setup: Setup, commands: Commands) -> list[Extra]:
    """Gemini CLI loads only the servers in this list, if it has any."""
    allowed = Extra(setup.servers_file, ("mcp", "allowed"), SERVER, listed=True)
    return [allowed] if commands.dialect.name == "gemini" and at(file.settings(), allowed.place) else []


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
