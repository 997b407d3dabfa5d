"""Gemini CLI, signed in with an API key."""

import json
import re
import time

from tests.clients import installing
from tests.clients.model import Say, Shell, Use, events
from tests.clients.terminal import Terminal, run_headless

ERROR_WORDS = ("This request failed", "Agent execution blocked", "Agent execution stopped", "Hook(s) [")
_LABELLED = re.compile(r"<(hook_context|session_context)>.*?</\1>", re.DOTALL)
# What a `Shell` step may run with no dialog. The setting `tools.allowed` would forbid all other commands.
_SHELL_POLICY = """\
[[rule]]
toolName = "run_shell_command"
commandPrefix = ["echo", "sleep", "true"]
decision = "allow"
priority = 100
"""


def is_turn(path, body):
    return ":streamGenerateContent" in path and any(
        tool.get("functionDeclarations") for tool in body.get("tools", ())
    )


def answer(path, body, step):
    match step or Say():
        case Say(text):
            part = {"text": text}
        case Use(tool, arguments):
            part = {"functionCall": {"name": f"mcp_postroom_{tool}", "args": arguments}}
        case Shell(command, background):
            arguments = {"command": command, "is_background": background}
            part = {"functionCall": {"name": "run_shell_command", "args": arguments}}
    response = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    if "alt=sse" in path:
        return events(response, named=False)
    return "application/json", json.dumps(response).encode()


def spoken_as_user(request):
    turns = (turn for turn in request.body["contents"] if turn["role"] == "user")
    texts = (part.get("text", "") for turn in turns for part in turn["parts"])
    return [words for text in texts if (words := _LABELLED.sub("", text).strip())]


class Driver:
    name = "gemini"

    def __init__(self, folder, home, model):
        self.folder = folder
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        (home / ".gemini/policies").mkdir(parents=True, exist_ok=True)
        (home / ".gemini/policies/shell.toml").write_text(_SHELL_POLICY)
        (home / ".gemini/settings.json").write_text(json.dumps(settings))
        (home / ".gemini/trustedFolders.json").write_text(json.dumps({str(folder): "TRUST_FOLDER"}))
        self.env = {
            "HOME": str(home),
            "PATH": installing.search_path(),
            "LANG": "C.UTF-8",
            "GEMINI_API_KEY": "made-up",
            "GOOGLE_GEMINI_BASE_URL": model.url,
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def command(self):
        """Headless, with the prompt on standard input."""
        return ["gemini"]

    def headless(self, prompt, **env):
        return run_headless(["gemini", "-p", prompt], cwd=self.folder, env=self.env | env)

    def open(self, **env):
        terminal = Terminal(["gemini"], cwd=self.folder, env=self.env | env)
        terminal.shows("Type your message", 120)
        return terminal

    def ask(self, terminal, text):
        terminal.type(text)
        # An Enter that follows the text at once is taken for part of a paste.
        time.sleep(0.3)
        terminal.press("Enter")
