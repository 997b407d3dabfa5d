"""What the short-lived processes cost, from their start to their exit: the hooks, a send and the proxy."""

import io
import json
import os
import shlex
import subprocess
import sys
import tarfile

import psutil

from bench import load
from bench.report import compare
from tests.support.project import Project
from tests.support.rig import Rig
from tests.support.stack import POSTROOM

FIRST_RELEASE = "5071589"


def run(folder):
    with Rig(folder) as rig:
        api = rig.serve(sends_per_minute=0)
        project, bob = Project(folder, api), api.agent("bob")
        project.connected("claude", "ada")
        today, released = project.env, project.env | {"PYTHONPATH": str(first_release(folder))}

        def seconds(command, env=today, said=b"", quiet=False):
            def once(_):
                done = subprocess.run(command, input=said, env=env, cwd=project.folder, capture_output=True)
                assert done.returncode == 0 and not (quiet and done.stdout), done

            return load.median_seconds(once, 3)

        project.hook("session-start", {"session_id": "one", "source": "startup"})
        for name, event, client_event in (("mid-turn", "tool", "PostToolUse"), ("stop", "stop", "Stop")):
            command = shlex.split(project.hooks("claude", event)[0]["command"])
            said = json.dumps({"session_id": "one", "hook_event_name": client_event}).encode()
            compare(
                f"The {name} hook with nothing to say, to importing json and http.client",
                lambda command=command, said=said: seconds(command, said=said, quiet=True),
                lambda: seconds([sys.executable, "-c", "import json, http.client"]),
                at_most=1.5,
                brief=True,
            )
            # A hook is silent when it fails, too.
            sent = bob.send("ada", priority="urgent")
            assert sent["id"] in str(project.hook(event, json.loads(said)))

        agent = ["--as", "ada", "--home", project.home]
        send = [*POSTROOM, "send", bob.name, "Subject", load.prose(load.BODY_BYTES), *agent]
        compare(
            "`postroom send`, to the first release's",
            lambda: seconds(send),
            lambda: seconds(send, released),
            at_most=0.5,
            brief=True,
        )
        server = project.servers("claude")["postroom"]
        compare(
            "The proxy's CPU from its start to its list of tools, to the first release's",
            lambda: _cpu_to_list([server["command"], *server["args"]], today, project.folder),
            lambda: _cpu_to_list([*POSTROOM, "mcp", *agent], released, project.folder),
            at_most=0.5,
        )


def first_release(folder):
    """Its source, from git. It runs on this environment's dependencies."""
    packages = ("postroom", "producer", "workers", "graph", "search")
    archive = subprocess.run(["git", "archive", FIRST_RELEASE, *packages], capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
        source.extractall(folder / "released", filter="data")
    return folder / "released"


def _cpu_to_list(command, env, folder):
    greeting = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "bench", "version": "1"},
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, cwd=folder, **pipes) as proxy:

        def send(**message):
            os.write(proxy.stdin.fileno(), json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

        send(id=1, method="initialize", params=greeting)
        proxy.stdout.readline()
        send(method="notifications/initialized")
        send(id=2, method="tools/list")
        assert json.loads(proxy.stdout.readline())["result"]["tools"]
        return sum(psutil.Process(proxy.pid).cpu_times()[:2])
