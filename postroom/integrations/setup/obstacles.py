"""Settings of the user's own that keep a client from loading Postroom's server or hooks, or from being woken."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from postroom.core.errors import PostroomError
from postroom.integrations.setup.settings_files import Place, SettingsFile, at
from postroom.integrations.setup.setups import SERVER, Setup


def find(client: str, project: Path, setup: Setup) -> Iterator[str]:
    """Each with its mend."""
    own = project / setup.servers_file
    if _read(own, (setup.servers_key, SERVER, "enabled")) is False:
        yield f"The postroom server is turned off. Remove its `enabled` from {own}."
    for extra in setup.extras:
        found = _read(project / extra.file, extra.place)
        if (
            not extra.listed
            and found not in (None, extra.value)
            and extra.place[0] not in ("$schema", "version")
        ):
            name, wanted = ".".join(map(str, extra.place)), str(extra.value).lower()
            yield f"Waking needs `{name}` to be {wanted}. Change it in {project / extra.file}."
    if client == "claude":
        yield from _claude(project)
    elif client == "gemini":
        yield from _gemini(project)


def _claude(project: Path) -> Iterator[str]:
    user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "settings.json")
    files = [project / ".claude/settings.local.json", project / ".claude/settings.json", user]
    if file := _first_to_say(files, ("disableAllHooks",), True):
        yield f"Claude Code runs no hooks. Remove `disableAllHooks` from {file}."
    for file in files:
        for place, item in (("disabledMcpjsonServers",), SERVER), (("permissions", "deny"), f"mcp__{SERVER}"):
            if item in _list(file, place):
                yield f"Claude Code will not use the postroom server. Remove it from `{'.'.join(place)}` in {file}."


def _gemini(project: Path) -> Iterator[str]:
    folder = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{folder}/settings.json")
    defaults = Path(
        os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json")
    )
    user = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini/settings.json")
    files = [system, project / ".gemini/settings.json", user, defaults]
    if file := _first_to_say(files, ("hooksConfig", "enabled"), False):
        yield f"Gemini CLI runs no hooks. Remove `hooksConfig.enabled` from {file}."
    for file in files:
        if (allowed := _list(file, ("mcp", "allowed"))) and SERVER not in allowed:
            yield f'Gemini CLI will not load the postroom server. Add "postroom" to `mcp.allowed` in {file}.'
        if SERVER in _list(file, ("mcp", "excluded")):
            yield f"Gemini CLI will not load the postroom server. Remove it from `mcp.excluded` in {file}."


def codex_distrust(project: Path, hooks: list[Place]) -> Iterator[str]:
    """Codex passes over an untrusted project or hook without a word. Just after `connect` that is to be expected."""
    user = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
    levels = (_read(user, ("projects", str(folder), "trust_level")) for folder in (project, *project.parents))
    if "trusted" not in levels:
        yield "Codex does not trust this project, so it ignores its settings. Start Codex here, and trust it."
    state = _read(user, ("hooks", "state"))
    trusted = (
        [key for key in state if key.startswith(f"{project}/.codex/")] if isinstance(state, dict) else []
    )
    if len(trusted) < len(hooks):
        yield "Codex has not been told to trust Postroom's hooks, so it skips them. Trust them in /hooks."


def _first_to_say(files: list[Path], place: Place, value: bool) -> Path | None:
    """The file that decides a setting, if it gives it this value."""
    deciding = next((file for file in files if _read(file, place) is not None), None)
    return deciding if deciding and _read(deciding, place) is value else None


def _list(file: Path, place: Place) -> list[Any]:
    return found if isinstance(found := _read(file, place), list) else []


def _read(file: Path, place: Place) -> Any:
    try:
        return at(SettingsFile(file).settings(), place)
    except PostroomError:
        return None
