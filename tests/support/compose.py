"""compose.yaml without a Docker engine: Compose itself reads the file, and its services run as processes."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from collections import defaultdict
from urllib.parse import urlsplit

from postroom.core.config import database_urls
from postroom.core.config.home import Home, write_private
from postroom.core.config.settings import Settings
from postroom.stack import fetch
from postroom.stack.neo4j_server import Neo4jServer
from search.fetch import fetch as fetch_model
from tests.support.api import Api
from tests.support.paths import ROOT
from tests.support.programs import docker_compose
from tests.support.rig import Process, Rig, free_port
from tests.support.stack import POSTROOM, clean_env, eventually

# The port that each image listens on.
_SERVERS = {"journal": 6379, "broker": 6379, "neo4j": 7687, "qdrant": 6333}
_LISTENERS = {"producer": "POSTROOM_PORT", "flower": "POSTROOM_FLOWER_PORT"}


class Project:
    """A copy of compose.yaml, beside a .env that is .env.example with its blanks filled."""

    def __init__(self, folder):
        self.folder = folder
        self._example = (ROOT / ".env.example").read_text()
        self.secrets = {name: secrets.token_hex(24) for name in re.findall(r"^(\w+)=$", self._example, re.M)}
        shutil.copy(ROOT / "compose.yaml", folder)

    def try_config(self, **variables):
        lines = [f"{name}={value}\n" for name, value in (self.secrets | variables).items()]
        (self.folder / ".env").write_text(self._example + "".join(lines))
        return subprocess.run(
            [docker_compose(), "config", "--format", "json"],
            cwd=self.folder,
            # The developer's own variables would fill the blanks.
            env={"HOME": str(self.folder)},
            capture_output=True,
            text=True,
            timeout=60,
        )

    def services(self, **variables):
        done = self.try_config(**variables)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)["services"]


class Container(Process):
    """One copy of a service, which listens on `port` if it listens at all."""

    def __init__(self, command, folder, env, *, check, port):
        self.check, self.port = check, port
        super().__init__(command, folder, env)

    def healthy(self):
        assert self.popen.poll() is None, self.log
        return self.try_check().returncode == 0

    def try_check(self):
        return subprocess.run(self.check, cwd=self.folder, env=self.env, capture_output=True, timeout=60)


class Compose(Rig):
    """Runs services with their own commands, settings and health checks, at addresses on loopback.

    With `edge`, Qdrant Edge takes the Qdrant server's place. Without it, that server is down.
    """

    def __init__(self, folder, *, edge, **variables):
        super().__init__(folder)
        self.project = Project(self.folder)
        self.services = self.project.services(**variables)
        self.containers = defaultdict(list)
        self._edge = edge
        self._ports = {name: free_port() for name in _SERVERS}
        self._cache = Settings().cache_dir
        fetch_model(Settings())  # As the Dockerfile does.

    def up(self, *names):
        """Start one more copy of each, once what it depends on is healthy."""
        for name in names:
            for needed in self.services[name].get("depends_on", ()):
                if not self.containers[needed]:
                    eventually(self.up(needed).healthy, 60)
            self.containers[name].append(started := self.own(self._start(name)))
        return started

    def running(self, name):
        return [one for one in self.containers[name] if one.popen.poll() is None]

    def api(self, producer):
        api = Api(f"http://127.0.0.1:{producer.port}", self.project.secrets["OPERATOR_TOKEN"])
        eventually(lambda: api.ready() or producer.popen.poll() is not None, 90)
        assert producer.popen.poll() is None, producer.log
        return api

    def neo4j_login(self):
        user, password = self.services["neo4j"]["environment"]["NEO4J_AUTH"].split("/")
        url = f"bolt://127.0.0.1:{self._ports['neo4j']}"
        return {"neo4j_url": url, "neo4j_user": user, "neo4j_password": password}

    def _start(self, name):
        service, port = self.services[name], self._ports.get(name) or free_port()
        folder = self.folder / f"{name}-{len(self.containers[name]) + 1}"
        folder.mkdir()
        inner_port = _SERVERS.get(name) or service["environment"].get(_LISTENERS.get(name))

        def moved(text):
            for server, known in _SERVERS.items():
                text = re.sub(rf"(?<=[@/]){server}:{known}\b", f"127.0.0.1:{self._ports[server]}", text)
            return re.sub(rf"(?<=127\.0\.0\.1[:/]){inner_port}\b", str(port), text)

        check = self._installed([moved(word) for word in service["healthcheck"]["test"][1:]])
        if name == "neo4j":
            write_private(folder / "neo4j/password", self.neo4j_login()["neo4j_password"])
            server = Neo4jServer(Home(folder), port).service(self._cache)
            return Container(server.command, folder, server.environment, check=check, port=port)
        command = self._installed(service["command"])
        env = {variable: moved(value) for variable, value in service["environment"].items()}
        if name in _SERVERS:
            command += ["--bind", "127.0.0.1", "--port", port]
            env["LC_ALL"] = "C"
        if name in _LISTENERS:
            env |= {"POSTROOM_HOST": "127.0.0.1", _LISTENERS[name]: str(port)}
        return Container(command, folder, clean_env() | self._on_this_machine(env), check=check, port=port)

    def _on_this_machine(self, env):
        if "POSTROOM_CACHE_DIR" in env:
            env["POSTROOM_CACHE_DIR"] = str(self._cache)
        if self._edge and env.pop("POSTROOM_QDRANT_URL", None):
            env["POSTROOM_INDEX_DIR"] = str(self.folder / "index")
        if env.get("POSTROOM_DATABASE_URL", "").startswith("sqlite:"):
            env["POSTROOM_DATABASE_URL"] = database_urls.of_file(self.folder / "sqlite/postroom.sqlite3")
        for variable, value in env.items():
            if variable.endswith("_URL") and not value.startswith("sqlite:"):
                assert urlsplit(value).hostname == "127.0.0.1", f"{variable} names no service of the file."
        return env

    def _installed(self, command):
        program, *arguments = command
        if program.startswith("redis-"):
            return [os.fspath(fetch.redis_server(self._cache).with_name(program)), *arguments]
        return [*{"postroom": POSTROOM, "python": [sys.executable], "bash": ["bash"]}[program], *arguments]
