"""Settings of the user's own that keep a client from loading Postroom's server or hooks, or from being woken."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from postroom.core.errors import PostroomError
from postroom.integrations.setup.settings_files import Place, SettingsFile, at
from postroom.integrations.setup.setups import SERVER, Setup


def find(client: str, repository: Path, setup: Setup) -> Iterator[str]:
    """Each with its mend."""
    own = repository / setup.servers_file
    if _read(own, (setup.servers_key, SERVER, "enabled")) is False:
        yield f"The postroom server is turned off. Remove its `enabled` from {own}."
    for extra in setup.extras:
        found = _read(repository / extra.file, extra.place)
        if (
            not extra.listed
            and found not in (None, extra.value)
            and extra.place[0] not in ("$schema", "version")
        ):
            name, wanted = ".".join(map(str, extra.place)), str(extra.value).lower()
            yield f"Postroom needs `{name}` to be {wanted}. Change it in {repository / extra.file}."
    if client == "claude":
        yield from _claude(repository)
    elif client == "gemini":
        yield from _gemini(repository)
    elif client == "opencode":
        yield from _opencode(repository, own)


def _claude(repository: Path) -> Iterator[str]:
    user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "settings.json")
    files = [repository / ".claude/settings.local.json", repository / ".claude/settings.json", user]
    if file := _first_to_say(files, ("disableAllHooks",), True):
        yield f"Claude Code runs no hooks. Remove `disableAllHooks` from {file}."
    for file in files:
        for place, item in (("disabledMcpjsonServers",), SERVER), (("permissions", "deny"), f"mcp__{SERVER}"):
            if item in _list(file, place):
                yield f"Claude Code will not use the postroom server. Remove it from `{'.'.join(place)}` in {file}."


def _gemini(repository: Path) -> Iterator[str]:
    folder = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{folder}/settings.json")
    defaults = Path(
        os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json")
    )
    user = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini/settings.json")
    files = [system, repository / ".gemini/settings.json", user, defaults]
    if file := _first_to_say(files, ("hooksConfig", "enabled"), False):
        yield f"Gemini CLI runs no hooks. Remove `hooksConfig.enabled` from {file}."
    # Gemini CLI takes what all the lists have in common, and sets no limit if that is nothing.
    lists = {file: set(map(str, found)) for file in files if (found := _list(file, ("mcp", "allowed")))}
    is_limited = bool(lists and set.intersection(*lists.values()))
    for file in files:
        if is_limited and file in lists and SERVER not in lists[file]:
            yield f'Gemini CLI will not load the postroom server. Add "postroom" to `mcp.allowed` in {file}.'
        if SERVER in _list(file, ("mcp", "excluded")):
            yield f"Gemini CLI will not load the postroom server. Remove it from `mcp.excluded` in {file}."


def _opencode(repository: Path, own: Path) -> Iterator[str]:
    """It merges all of these, so that another entry's `enabled` or `environment` would become ours."""
    user = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
    for folder in (user, repository, own.parent):
        for file in (folder / "opencode.json", folder / "opencode.jsonc"):
            if file != own and _read(file, ("mcp", SERVER)) is not None:
                yield f"OpenCode merges another server named postroom with this one. Remove it from {file}."


def codex_distrust(repository: Path, hooks_file: Path, hooks: Iterable[Place]) -> Iterator[str]:
    """Codex passes over an untrusted folder or hook without a word. Just after `connect` that is to be expected."""
    user = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
    settings = _read(user, ())
    levels = (
        at(settings, ("projects", str(one), "trust_level")) for one in (repository, *repository.parents)
    )
    if next(filter(None, levels), None) != "trusted":
        yield "Codex does not trust this project, so it ignores its settings. Start Codex there, and trust it."
    if file := _first_to_say([repository / ".codex/config.toml", user], ("features", "hooks"), False):
        yield f"Codex runs no hooks. Remove `features.hooks` from {file}."
    states = at(settings, ("hooks", "state"))
    if skipped := {str(place[1]) for place in hooks if not _codex_runs(hooks_file, place, states)}:
        yield (
            f"Codex skips Postroom's hooks for {', '.join(sorted(skipped))}, which are new, changed or turned off. "
            "Trust them in /hooks."
        )


def _codex_runs(file: Path, place: Place, states: Any) -> bool:
    event = re.sub("(?<=.)(?=[A-Z])", "_", str(place[1])).lower()
    state = at(states, (f"{file}:{event}:{place[2]}:{place[-1]}",))
    trusted, hook = at(state, ("trusted_hash",)), {"async": False, "timeout": 600} | _read(file, place)
    if not trusted or at(state, ("enabled",)) is False:
        return False
    # How Codex hashes a matcher, or a field that the user has added, is not known.
    if _read(file, (*place[:3], "matcher")) or hook.keys() != {"async", "command", "timeout", "type"}:
        return True
    text = json.dumps(
        {"event_name": event, "hooks": [hook]}, ensure_ascii=False, separators=(",", ":"), sort_keys=True
    )
    return bool(trusted == f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}")


def _first_to_say(files: list[Path], place: Place, value: bool) -> Path | None:
    """The file that decides a setting, if it gives it this value."""
    deciding = next((file for file in files if _read(file, place) is not None), None)
    return deciding if deciding and _read(deciding, place) is value else None


def _list(file: Path, place: Place) -> list[Any]:
    return found if isinstance(found := _read(file, place), list) else []


def _read(file: Path, place: Place) -> Any:
    try:
        return at(SettingsFile(file).settings(trailing_commas=True), place)
    except PostroomError:
        return None
