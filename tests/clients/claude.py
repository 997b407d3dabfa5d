"""Claude Code, and the Messages API that it speaks."""

import json
import re
import uuid
from pathlib import Path

from tests.clients import installing
from tests.clients.model import Say, Shell, Use, events
from tests.clients.terminal import Terminal, run_headless

ERROR_WORDS = ("reported a problem", "hook problem", "hook error", "Stop hook feedback")
_KEY = "sk-ant-made-up-for-the-tests-0123456789"
_REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)


def is_turn(path, body):
    return path.partition("?")[0] == "/v1/messages" and bool(body.get("tools"))


def answer(path, body, step):
    if "count_tokens" in path:
        return "application/json", b'{"input_tokens": 1}'
    match step or Say():
        case Say(text):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
        case Use(tool, arguments):
            block, delta = _call(f"mcp__postroom__{tool}", arguments)
        case Shell(command, background):
            block, delta = _call("Bash", {"command": command, "run_in_background": background})
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "content": []}
    reason = "end_turn" if block["type"] == "text" else "tool_use"
    return events(
        {"type": "message_start", "message": message | {"model": body.get("model"), "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    )


def _call(name, arguments):
    block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
    return block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}


def spoken_as_user(request):
    texts = []
    for message in request.body["messages"]:
        if message["role"] == "user":
            content = message["content"]
            texts += [content] if isinstance(content, str) else [one.get("text", "") for one in content]
    return [rest for text in texts if (rest := _REMINDER.sub("", text).strip())]


class Driver:
    name = "claude"

    def __init__(self, folder, home, model):
        self.folder = folder
        self.env = {
            "HOME": str(home),
            "PATH": installing.search_path(),
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": _KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        state = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "customApiKeyResponses": {"approved": [_KEY[-20:]], "rejected": []},
            "projects": {str(folder): {"hasTrustDialogAccepted": True}},
        }
        # In auto mode the model would be asked to judge each call.
        settings = {
            "enabledMcpjsonServers": ["postroom"],
            "permissions": {"allow": ["Bash"], "defaultMode": "default"},
        }
        (home / ".claude").mkdir(parents=True, exist_ok=True)
        (home / ".claude.json").write_text(json.dumps(state))
        (home / ".claude/settings.json").write_text(json.dumps(settings))

    def command(self):
        """Headless, with the prompt on standard input."""
        return ["claude", "-p"]

    def headless(self, prompt, **env):
        return run_headless(["claude", "-p", prompt], cwd=self.folder, env=self.env | env)

    def open(self, **env):
        terminal = Terminal(["claude"], cwd=self.folder, env=self.env | env)
        terminal.shows("❯")  # noqa: RUF001
        return terminal

    def open_first_time(self):
        """With nothing trusted beforehand, so it answers Claude Code's own questions."""
        for name, key in ((".claude.json", "projects"), (".claude/settings.json", "enabledMcpjsonServers")):
            settings = json.loads((file := Path(self.env["HOME"], name)).read_text())
            del settings[key]
            file.write_text(json.dumps(settings))
        terminal = Terminal(["claude"], cwd=self.folder, env=self.env)
        terminal.choose("Yes, I trust this folder")
        terminal.choose("Use this MCP server")
        terminal.shows("? for shortcuts")
        return terminal

    def ask(self, terminal, text):
        terminal.type(text)
        terminal.press("Enter")
