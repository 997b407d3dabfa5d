"""OpenCode, with a provider that speaks OpenAI's chat completions."""

import json
import re
import uuid

from tests.clients import installing
from tests.clients.model import Say, Shell, Use, events
from tests.clients.terminal import Terminal, run_headless

ERROR_WORDS = ("Failed to load plugin", "Unexpected server error")
_REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)


def is_turn(path, body):
    return bool(body.get("tools"))


def answer(path, body, step):
    match step or Say():
        case Say(text):
            delta = {"content": text}
        case Use(tool, arguments):
            delta = _call(f"postroom_{tool}", arguments)
        case Shell(command):
            delta = _call("bash", {"command": command, "description": "Run a command"})
    reason = "tool_calls" if "tool_calls" in delta else "stop"
    choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
    return events({"choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}, named=False)


def _call(name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}]}


def spoken_as_user(request):
    texts = []
    for message in request.body["messages"]:
        if message["role"] == "user":
            content = message["content"]
            texts += [content] if isinstance(content, str) else [part.get("text", "") for part in content]
    return [words for text in texts if (words := _REMINDER.sub("", text).strip())]


def _seem_installed(folder):
    """Or else OpenCode tries for over a minute to fetch this package, before it loads any plugin."""
    (folder / "node_modules").mkdir(parents=True, exist_ok=True)
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (folder / "package-lock.json").write_text(json.dumps(lock))


class Driver:
    name = "opencode"

    def __init__(self, folder, home, model):
        self.folder = folder
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/v1", "apiKey": "made-up"},
            "models": {"scripted": {}},
        }
        settings = home / ".config/opencode/opencode.json"
        _seem_installed(settings.parent)
        _seem_installed(folder / ".opencode")
        settings.write_text(json.dumps({"provider": {"local": provider}, "model": "local/scripted"}))
        self.env = {
            "HOME": str(home),
            "PATH": installing.search_path(),
            "LANG": "C.UTF-8",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        }

    def command(self):
        """Headless, with the prompt on standard input."""
        return ["opencode", "run"]

    def headless(self, prompt, **env):
        return run_headless(["opencode", "run", prompt], cwd=self.folder, env=self.env | env)

    def open(self, **env):
        terminal = Terminal(["opencode"], cwd=self.folder, env=self.env | env)
        terminal.shows("Ask anything", 120)
        return terminal

    def ask(self, terminal, text):
        terminal.type(text)
        terminal.press("Enter")
