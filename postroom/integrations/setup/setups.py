"""What `connect` puts in each client's settings. docs/connect.md gives the reasons."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

from postroom.integrations.commands import PROGRAM, Commands
from postroom.integrations.dialects import DIALECTS, Dialect
from postroom.integrations.setup.settings_files import Place

SERVER = "postroom"
# The first line of a file that is all Postroom's has these words.
OWN_FILE_MARK = "Written by `postroom connect`, which replaces it."
_HOOK_SECONDS = 10
# A client ends a watcher at its timeout without a word, so that is a year.
_WATCHER_SECONDS = 365 * 24 * 3600


@dataclass(frozen=True)
class HookEntry:
    client_event: str
    event: str
    fields: dict[str, Any] = field(default_factory=lambda: {"timeout": _HOOK_SECONDS})
    flags: Sequence[str] = ()


@dataclass(frozen=True)
class Extra:
    """A setting outside Postroom's own entries. It is set only where the user has set nothing."""

    file: str
    place: Place
    value: str | int | bool
    # Whether the value is one item of a list.
    listed: bool = False


@dataclass(frozen=True, kw_only=True)
class Setup:
    next_step: str
    servers_file: str
    servers_key: str = "mcpServers"
    server_fields: dict[str, Any] = field(default_factory=dict)
    # Whether a server's `command` holds its arguments too.
    one_command_list: bool = False
    hooks_file: str
    hooks: Sequence[HookEntry] = ()
    # Whether an event lists groups of hooks, or the hooks themselves.
    grouped: bool = True
    extras: Sequence[Extra] = ()
    own_files: dict[str, str] = field(default_factory=dict)
    # What the client would take for a variable in a path.
    expands: str | None = r"\$\{"

    @property
    def settings_files(self) -> list[str]:
        return sorted({self.servers_file, self.hooks_file})


def _claude(commands: Commands, repository: Path, wake: bool) -> Setup:
    hooks_file = ".claude/settings.local.json"
    watcher = {
        "timeout": _WATCHER_SECONDS,
        "asyncRewake": True,
        "rewakeSummary": "Postroom: mail has come",
        "rewakeMessage": "From your mailbox:",
    }
    # Neither Esc nor an API error runs Stop, so the prompt's hook starts a watcher too. All but one end at once.
    watchers = [HookEntry(event, "wake", watcher) for event in ("SessionStart", "UserPromptSubmit", "Stop")]
    return Setup(
        next_step="Start Claude Code here, trust the folder, and approve the postroom server.",
        servers_file=".mcp.json",
        server_fields={"type": "stdio", "alwaysLoad": True},
        hooks_file=hooks_file,
        hooks=[
            HookEntry("SessionStart", "session-start"),
            HookEntry("PostToolUse", "tool"),
            HookEntry("PostToolUseFailure", "tool"),
            HookEntry("Stop", "stop", flags=["--calm"]),
            *(watchers if wake else ()),
        ],
        extras=[Extra(hooks_file, ("permissions", "allow"), f"mcp__{SERVER}", listed=True)],
    )


def _codex(commands: Commands, repository: Path, wake: bool) -> Setup:
    servers_file = ".codex/config.toml"
    watcher = {"timeout": _WATCHER_SECONDS, "async": True}
    # The first lasts as long as the thread. The second is for a terminal that got its name only later.
    watchers = [HookEntry(event, "wake", watcher) for event in ("SessionStart", "UserPromptSubmit")]
    return Setup(
        next_step="Start Codex here, trust the project, and trust Postroom's hooks in /hooks. Then start it again.",
        servers_file=servers_file,
        servers_key="mcp_servers",
        server_fields={
            "env_vars": ["POSTROOM_AGENT"],
            "required": True,
            "startup_timeout_sec": 90,
            "default_tools_approval_mode": "approve",
        },
        hooks_file=".codex/hooks.json",
        hooks=[
            HookEntry("SessionStart", "session-start"),
            HookEntry("UserPromptSubmit", "prompt"),
            HookEntry("PostToolUse", "tool"),
            HookEntry("Stop", "stop"),
            *(watchers if wake else ()),
        ],
        # Otherwise the daemon keeps a closed terminal's thread for a minute, with its name, and wakes it unseen.
        extras=[Extra(servers_file, ("thread_unload_delay_secs",), 0)],
        expands=None,
    )


def _gemini(commands: Commands, repository: Path, wake: bool) -> Setup:
    file, policy, limit = ".gemini/settings.json", ".gemini/postroom.toml", {"timeout": _HOOK_SECONDS * 1000}
    waking = [
        Extra(file, ("tools", "shell", "backgroundCompletionBehavior"), "inject"),
        Extra(file, ("experimental", "modelSteering"), True),
        # This list takes the place of the user's own folder of policies, so that is named too.
        Extra(file, ("policyPaths",), "~/.gemini/policies", listed=True),
        Extra(file, ("policyPaths",), str(repository / policy), listed=True),
    ]
    return Setup(
        next_step="Start Gemini CLI here, and trust the folder.",
        servers_file=file,
        server_fields={"trust": True},
        hooks_file=file,
        hooks=[
            HookEntry("SessionStart", "session-start", limit),
            HookEntry("BeforeAgent", "prompt", limit, ["--ask-for-watcher"] if wake else ()),
            HookEntry("AfterTool", "tool", limit),
            HookEntry("AfterAgent", "stop", limit),
        ],
        extras=waking if wake else (),
        own_files={policy: _gemini_policy(commands.hook("wake"))} if wake else {},
        expands=r"\$[\w{]",
    )


def _gemini_policy(command: str) -> str:
    """Allows exactly that command. Gemini matches it as JSON, so the closing quote ends the match."""
    pattern = re.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", json.dumps(command, ensure_ascii=False)[1:])
    return (
        f"# {OWN_FILE_MARK}\n# It lets the model start Postroom's watcher, and nothing else.\n[[rule]]\n"
        f'toolName = "run_shell_command"\ncommandRegex = {json.dumps(pattern, ensure_ascii=False)}\n'
        'decision = "allow"\npriority = 100\ninteractive = true\n'
    )


def _opencode(commands: Commands, repository: Path, wake: bool) -> Setup:
    file = ".opencode/opencode.json"
    constants = {"COMMAND": [*PROGRAM, "hook"], "OPTIONS": commands.options(), "WAKES": wake}
    head = [f"// {OWN_FILE_MARK}", *(f"const {name} = {json.dumps(it)}" for name, it in constants.items())]
    plugin = resources.files(__package__).joinpath("opencode_plugin.js").read_text("utf-8")
    return Setup(
        next_step="Start OpenCode here.",
        servers_file=file,
        servers_key="mcp",
        server_fields={"type": "local"},
        one_command_list=True,
        hooks_file=file,
        # OpenCode rewrites a file that lacks it.
        extras=[Extra(file, ("$schema",), "https://opencode.ai/config.json")],
        own_files={".opencode/plugins/postroom.js": "\n".join([*head, "", plugin])},
        expands=r"\{(env|file):",
    )


def _cursor(commands: Commands, repository: Path, wake: bool) -> Setup:
    hooks_file = ".cursor/hooks.json"
    return Setup(
        next_step="Open this folder in Cursor, trust it, and turn the postroom server on in the MCP settings.",
        servers_file=".cursor/mcp.json",
        server_fields={"type": "stdio", "env": {"POSTROOM_AGENT": "${env:POSTROOM_AGENT}"}},
        hooks_file=hooks_file,
        hooks=[HookEntry("sessionStart", "session-start"), HookEntry("stop", "stop")],
        grouped=False,
        extras=[Extra(hooks_file, ("version",), 1)],
    )


_SETUPS: dict[Dialect, Callable[[Commands, Path, bool], Setup]] = {
    DIALECTS["claude"]: _claude,
    DIALECTS["codex"]: _codex,
    DIALECTS["gemini"]: _gemini,
    DIALECTS["opencode"]: _opencode,
    DIALECTS["cursor"]: _cursor,
}


def for_client(commands: Commands, repository: Path, *, wake: bool) -> Setup:
    return _SETUPS[commands.dialect](commands, repository, wake)
