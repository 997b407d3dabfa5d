"""Stand-ins for coding clients: processes that run what `connect` wrote as their children, as the real ones do."""

import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from postroom.integrations.commands import Commands
from postroom.integrations.dialects import DIALECTS
from postroom.integrations.identity import Identity
from tests.support.project import Project
from tests.support.stack import eventually

_HERE = Path(__file__).parent
PATIENT = {"PYTHONPATH": str(_HERE / "patient")}

_EVENTS = {
    "claude": {"session-start": "SessionStart", "tool": "PostToolUse", "stop": "Stop"},
    "codex": {
        "session-start": "SessionStart",
        "prompt": "UserPromptSubmit",
        "tool": "PostToolUse",
        "stop": "Stop",
    },
    "gemini": {
        "session-start": "SessionStart",
        "prompt": "BeforeAgent",
        "tool": "AfterTool",
        "stop": "AfterAgent",
    },
    "cursor": {"session-start": "sessionStart", "stop": "stop"},
}
_USUAL_INPUT = {
    "session-start": {"source": "startup"},
    "prompt": {"prompt": "Go on"},
    "tool": {"tool_name": "Bash", "tool_input": {"command": "true"}, "tool_response": {"stdout": ""}},
    "stop": {"stop_hook_active": False},
}
_QUEUE = """#!{python} -IS
import json, sys
with open({file!r}, "a") as file:
    file.write(json.dumps(sys.argv[1:]) + "\\n")
"""


def told(output):
    """The ids of the messages that a hook's output names, in its order."""
    return re.findall(r"MESSAGE:[0-9a-f-]{36}", json.dumps(output))


def context(output):
    return output["hookSpecificOutput"]["additionalContext"]


class Workplace(Project):
    """A project in which stand-ins run. It ends them all, with their children."""

    def __init__(self, folder, api):
        super().__init__(folder, api)
        self.scratch, self.cleanup = folder / "stand-ins", ExitStack()
        (programs := self.scratch / "bin").mkdir(parents=True)
        self._queue = self.scratch / "queue"
        self._queue.touch()
        (programs / "codex").write_text(_QUEUE.format(python=sys.executable, file=str(self._queue)))
        (programs / "codex").chmod(0o700)
        self.env = self.env | PATIENT | {"PATH": str(programs)}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cleanup.close()

    def join(self, client):
        """Connect the client under a name that no other test has, and give that agent."""
        return self.connected(client, f"{client}-{uuid.uuid4().hex[:8]}")

    def open(self, client, *arguments, **options):
        return StandIn(self, client, arguments, **options)

    def queued(self):
        """The arguments of each run of `codex`."""
        return [json.loads(line) for line in self._queue.read_text().split("\n")[:-1]]


class StandIn:
    def __init__(self, place, client, arguments, *, parent=None, folder=None, **env):
        self.place, self.client, self.session = place, client, str(uuid.uuid4())
        entrypoint = {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli" if "-p" in arguments else "cli"}
        self.env = place.env | (entrypoint if client == "claude" else {}) | env
        # The hooks know Codex by the name of its program.
        if not (program := place.scratch / client).exists():
            program.symlink_to(Path(sys.executable).resolve())
        command = [str(program), "-IS", str(_HERE / "launcher.py"), *arguments]
        self._requests, theirs = socket.socketpair()
        self._requests.settimeout(30)
        place.cleanup.enter_context(self._requests)
        with theirs:
            if parent:
                self._as_child = Child(parent, command, stdin=theirs.fileno())
            else:
                self._process = subprocess.Popen(
                    command, stdin=theirs, cwd=folder or place.folder, env=self.env, start_new_session=True
                )
                place.cleanup.callback(self._kill_group)

    def _kill_group(self):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def kill(self):
        """The client alone, so that its children are told nothing."""
        self._process.kill()
        self._process.wait()

    def children(self):
        return psutil.Process(self._process.pid).children(recursive=True)

    def launch(self, command, env, descriptors):
        socket.send_fds(self._requests, [json.dumps([command, self.env | env]).encode()], descriptors)
        assert self._requests.recv(1)

    def hook(self, event, env=None, **said):
        """Run it to its end, and give what it printed, parsed."""
        child = Child(self, self._command(event), env)
        child.write(self._input(event) | said, last=True)
        code, output, errors = child.end()
        assert (code, errors) == (0, "")
        return json.loads(output) if output else None

    def start(self, source="startup"):
        if source == "clear":
            self.session = str(uuid.uuid4())
        return self.hook("session-start", source=source)

    def watch(self):
        watcher = Watcher(self, self._command("wake"))
        # Gemini CLI's is a shell command, whose input stays open and empty.
        if self.client != "gemini":
            watcher.write(self._input("session-start"), last=True)
        return watcher

    def proxy(self):
        if self.client == "opencode":
            return Proxy(self, self.place.settings(".opencode/opencode.json")["mcp"]["postroom"]["command"])
        server = self.place.servers(self.client)["postroom"]
        return Proxy(self, [server["command"], *server["args"]])

    def _command(self, event):
        if self.client == "opencode":
            plugin = (self.place.folder / ".opencode/plugins/postroom.js").read_text()
            program, options = (
                json.loads(re.search(f"const {name} = (.*)", plugin)[1]) for name in ("COMMAND", "OPTIONS")
            )
            return [*program, event, *options]
        if (self.client, event) == ("gemini", "wake"):
            arguments = self.place.servers("gemini")["postroom"]["args"]
            identity = Identity(*(arguments[arguments.index(option) + 1] for option in ("--as", "--home")))
            return Commands(DIALECTS["gemini"], identity).hook("wake")
        return self.place.hooks(self.client, event)[-1]["command"]

    def _input(self, event):
        said = {"hook_event_name": _EVENTS.get(self.client, {}).get(event, event)}
        if self.client == "cursor":
            return said | {"conversation_id": self.session, "cursor_version": "3", "status": "completed"}
        return said | {"session_id": self.session, "cwd": str(self.place.folder)} | _USUAL_INPUT[event]


class Child:
    def __init__(self, parent, command, env=None, *, stdin=None):
        (reading, writing), *outputs = (os.pipe() for _ in range(4))
        theirs = [reading, *(pipe[1] for pipe in outputs)]
        parent.launch(command, env or {}, [stdin or reading, *theirs[1:]])
        for descriptor in theirs:
            os.close(descriptor)
        keep = parent.place.cleanup.enter_context
        self.stdin = keep(os.fdopen(writing, "wb", buffering=0))
        self.stdout, self.stderr, self._status = (
            keep(os.fdopen(pipe[0], "rb", buffering=0)) for pipe in outputs
        )

    def write(self, said, *, last=False):
        self.stdin.write(json.dumps(said).encode() + b"\n")
        if last:
            self.stdin.close()

    def runs(self):
        return not select.select([self._status], [], [], 0)[0]

    def end(self):
        """Wait for its exit code, output and errors. There is no code if its client ended first."""
        output, errors, code = map(_read_to_end, (self.stdout, self.stderr, self._status))
        return int(code) if code else None, output, errors


class Watcher(Child):
    def __init__(self, parent, command):
        self._folder = parent.place.scratch / uuid.uuid4().hex
        self._folder.mkdir()
        (self._folder / "waits").touch()
        super().__init__(parent, command, {"WATCHER_FOLDER": str(self._folder)})

    def burst(self, send):
        """Send three messages, the last two once it has seen the first. Gives their ids."""
        (self._folder / "gate").touch()
        sent = [send()]
        eventually((self._folder / "at the gate").exists)
        sent += [send(), send()]
        (self._folder / "gate").unlink()
        return [message["id"] for message in sent]

    def waits(self):
        """The place from which each of its long waits began."""
        return [int(line) for line in (self._folder / "waits").read_text().split()]

    def waiting(self, past=None):
        """Wait until it waits for mail, having dealt with `past`."""
        seq = past["seq"] if past else 0
        eventually(lambda: not self.runs() or any(after >= seq for after in self.waits()))
        assert self.runs(), self.end()
        return self

    def holds_back(self):
        """Wait until it has seen the mail that lies there, and has come back to it."""
        enough = len(self.waits()) + 2
        eventually(lambda: not self.runs() or len(self.waits()) >= enough)
        assert self.runs(), self.end()


class Proxy(Child):
    def __init__(self, parent, command):
        super().__init__(parent, command)
        self._client = parent
        client = {"name": parent.client, "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)

    def _ask(self, method, **params):
        self.write({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        assert select.select([self.stdout], [], [], 60)[0], "The proxy did not answer"
        return json.loads(self.stdout.readline())["result"]

    def _call(self, tool, session, arguments):
        meta = {"_meta": {"sessionId": session}} if session else {}
        return self._ask("tools/call", name=tool, arguments=arguments, **meta)

    def call(self, tool="attach", *, session=None, **arguments):
        result = self._call(tool, session, arguments)
        assert not result.get("isError"), result
        return result["structuredContent"]

    def refusal(self, tool="attach", *, session=None, **arguments):
        result = self._call(tool, session, arguments)
        assert result.get("isError"), result
        return result["content"][0]["text"]

    def close(self):
        self.stdin.close()
        assert self.end()[1:] == ("", "")


def _read_to_end(stream):
    chunks = []
    while True:
        assert select.select([stream], [], [], 45)[0], f"It has not ended, and has written {chunks}"
        if not (chunk := stream.read(2**16)):
            return b"".join(chunks).decode()
        chunks.append(chunk)
