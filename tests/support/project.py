"""A coding agent's project, connected and hooked as its client would."""

import json
import subprocess
import tomllib

from mcp import Client, StdioServerParameters

from tests.support.api import Caller
from tests.support.cli import Cli

# The servers' file, the hooks' file, and the two events.
CLIENTS = {
    "claude": (".mcp.json", ".claude/settings.local.json", "SessionStart", "Stop"),
    "codex": (".codex/config.toml", ".codex/hooks.json", "SessionStart", "Stop"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json", "SessionStart", "AfterAgent"),
    "cursor": (".cursor/mcp.json", ".cursor/hooks.json", "sessionStart", "stop"),
}


class Project:
    """A project's folder and a home, both with awkward names, used as a client uses them."""

    def __init__(self, folder, api=None):
        self.api, self.folder, self.home = api, folder / "my project", folder / "Zoë's home"
        self.folder.mkdir()
        self.env = {"HOME": str(folder / "user"), "PATH": "/nowhere"}
        self.cli = Cli(home=self.home)
        self.cli.env = {"POSTROOM_HOME": str(self.home), **self.env}
        if api:
            self.point_at(api)

    def point_at(self, api):
        self.home.mkdir(exist_ok=True)
        (self.home / "stack.json").write_text(json.dumps({"url": api.url}))
        (self.home / "operator.token").write_text(api.operator.token)

    def connect(self, client, name, *options, **env):
        return self.cli.run("connect", client, "--as", name, *options, cwd=self.folder, **env)

    def connected(self, client, name):
        done = self.connect(client, name)
        assert done.returncode == 0, done.stderr
        return self.agent(name)

    def agent(self, name):
        return Caller(self.api, (self.home / "agents" / f"{name}.token").read_text().strip(), name)

    def keep_token(self, name):
        (self.home / "agents").mkdir(parents=True, exist_ok=True)
        (self.home / "agents" / f"{name}.token").write_text("kept")

    def write(self, path, content):
        (path := self.folder / path).parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def settings(self, path):
        text = (self.folder / path).read_text("utf-8-sig")
        return tomllib.loads(text) if path.endswith(".toml") else json.loads(text)

    def servers(self, client):
        return self.settings(CLIENTS[client][0])["mcp_servers" if client == "codex" else "mcpServers"]

    def hooks(self, client, event):
        """The entries that run this hook of Postroom's, under any of the client's events."""
        entries = [
            entry for listed in self.settings(CLIENTS[client][1])["hooks"].values() for entry in listed
        ]
        hooks = [hook for entry in entries for hook in entry.get("hooks", [entry])]
        return [hook for hook in hooks if f"-m postroom hook {event} " in hook["command"]]

    def hook(self, event, said=None, client="claude", *, stdout=subprocess.PIPE, **env):
        """Run the command that `connect` wrote, and give what it printed, parsed."""
        done = subprocess.run(
            self.hooks(client, event)[-1]["command"],
            shell=True,
            input=json.dumps({"session_id": "one"} if said is None else said).encode(),
            stdout=stdout,
            stderr=subprocess.PIPE,
            cwd=self.folder,
            env=self.env | env,
            timeout=60,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout) if done.stdout else None

    def proxy(self, client="claude", mode="auto", **env):
        server = self.servers(client)["postroom"]
        env = self.env | server.get("env", {}) | env
        launch = StdioServerParameters(
            command=server["command"], args=server["args"], env=env, cwd=self.folder
        )
        return Client(launch, mode=mode, cache=None)


def names(api):
    return sorted(agent["name"] for agent in api.operator.ok("GET", "/agents")["agents"])
