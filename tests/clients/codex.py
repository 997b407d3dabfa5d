"""Codex, and the Responses API as it speaks it."""

import json
import subprocess
import uuid

import tomlkit

from tests.clients import installing
from tests.clients.model import Say, Shell, Use, events
from tests.clients.terminal import Terminal, run_headless

ERROR_WORDS = ("Blocked by hook", "Hook failed")
# The prompt is drawn early. The status line names the model's effort once there is a thread.
_READY = " default · "


def is_turn(path, body):
    return path.endswith("/responses") and "format" not in (body.get("text") or {})


def answer(path, body, step):
    key = uuid.uuid4().hex
    return events(
        {"type": "response.created", "response": {"id": f"resp_{key}"}},
        {"type": "response.output_item.done", "item": _item(step or Say(), key)},
        {"type": "response.completed", "response": {"id": f"resp_{key}"}},
    )


def _item(step, key):
    match step:
        case Say(text):
            content = [{"type": "output_text", "text": text}]
            return {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": content}
        case Use(tool, arguments):
            tool = f"mcp__postroom__{tool}"
        case Shell(command, background):
            tool, arguments = "exec_command", {"cmd": command, "yield_time_ms": 250 if background else 30000}
    # The model reaches every tool through a script.
    return {
        "type": "custom_tool_call",
        "call_id": f"call_{key}",
        "namespace": "functions",
        "name": "exec",
        "input": f"text(await tools.{tool}({json.dumps(arguments)}))",
    }


def spoken_as_user(request):
    messages = [item for item in request.body["input"] if item.get("role") == "user"]
    texts = [part.get("text", "") for message in messages for part in message["content"]]
    return [text for text in texts if not text.startswith(("<environment_context>", "<hook_prompt"))]


class Driver:
    name = "codex"

    def __init__(self, folder, home, model):
        self._folder, self._config = folder, home / ".codex" / "config.toml"
        # Codex will not keep its helper programs in a home that lies inside the temporary folder.
        scratch = home / "tmp"
        for path in (scratch, self._config.parent):
            path.mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": installing.search_path(),
            "HOME": str(home),
            "TMPDIR": str(scratch),
            "LANG": "C.UTF-8",
            "SCRIPTED_KEY": "made-up",
        }
        provider = {
            "name": "Scripted",
            "base_url": f"{model.url}/v1",
            "env_key": "SCRIPTED_KEY",
            "wire_api": "responses",
        }
        settings = {
            "model_provider": "scripted",
            "check_for_update_on_startup": False,
            "model_providers": {"scripted": provider},
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "features": {"daemon_updates": False, "plugins": False},
            "projects": {str(folder): {"trust_level": "trusted"}},
        }
        self._config.write_text(tomlkit.dumps(settings), "utf-8")

    def command(self):
        """Headless, with the prompt on standard input."""
        self._trust_hooks()
        return ["codex", "exec", "--skip-git-repo-check"]

    def headless(self, prompt, **env):
        self._trust_hooks()
        return run_headless(
            ["codex", "exec", "--skip-git-repo-check", prompt], cwd=self._folder, env=self.env | env
        )

    def open(self, *options, **env):
        self._trust_hooks()
        terminal = Terminal(["codex", *options], cwd=self._folder, env=self.env | env)
        terminal.shows(_READY, 120)
        return terminal

    def open_first_time(self):
        """With nothing trusted beforehand, so it answers Codex's own questions."""
        settings = tomlkit.parse(self._config.read_text("utf-8"))
        del settings["projects"]
        self._config.write_text(tomlkit.dumps(settings), "utf-8")
        terminal = Terminal(["codex"], cwd=self._folder, env=self.env)
        terminal.choose("Trust and continue")
        terminal.choose("Trust all and continue")
        terminal.shows(_READY, 120)
        return terminal

    def ask(self, terminal, text):
        terminal.type(text)
        # Straight after fast typing, Enter counts as part of a paste. Another key ends the paste.
        terminal.press("End", "Enter")

    def _trust_hooks(self):
        """As /hooks does. Codex itself gives the hash of each."""
        settings = tomlkit.parse(self._config.read_text("utf-8"))
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in self._hooks()}
        settings["hooks"] = {"state": state}
        self._config.write_text(tomlkit.dumps(settings), "utf-8")

    def _hooks(self):
        calls = (
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "tests", "version": "1"}}},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self._folder)]}},
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            ["codex", "app-server"], cwd=self._folder, env=self.env, text=True, **pipes
        ) as server:
            print(*map(json.dumps, calls), sep="\n", file=server.stdin, flush=True)
            reply = next(one for one in map(json.loads, server.stdout) if one.get("id") == 2)
        return reply["result"]["data"][0]["hooks"]
