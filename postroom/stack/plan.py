"""What a stack runs and where: its addresses, its secrets, and the settings that its children get."""

import os
import secrets
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from postroom.core.config import database_urls, environment, webhook_urls
from postroom.core.config.home import Home, write_private
from postroom.core.config.settings import Settings, variable
from postroom.core.errors import SetupError
from postroom.core.pipeline import queues
from postroom.stack import fetch, neo4j_server
from postroom.stack.children import Service
from postroom.stack.ports import HOST, Ports
from postroom.stack.redis_servers import RedisServer

DEFAULT_PORT = 8700
# Celery and Flower would let their own variables overrule ours.
_NOT_INHERITED = (environment.PREFIX, "CELERY_", "FLOWER_")


class Plan:
    """Built in steps, so that nothing is written into a home before its journal is known to be its own."""

    def __init__(self, home: Home, user: Settings, ports: Ports) -> None:
        self.home = home
        # The user's settings, and over them the stack's.
        self.settings = user
        self._ports = ports
        self._own: dict[str, object] = {}
        self.set(home=home.path, host=HOST, cache_dir=user.cache_dir, supervisor="up")
        # Also the user's own, whose path is absolute by now: children run in the home.
        self.set(database_url=user.database_url or database_urls.of_file(home.database_file))

    def set(self, **settings: object) -> None:
        self._own |= settings
        self.settings = self.settings.model_copy(update=settings)

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.settings.port}"

    def choose_port(self, asked: int | None) -> None:
        """The port asked for, else the home's, else the default. 0 is the home's, or else any."""
        asked = self.settings.port if asked is None else asked
        if port := asked or self._kept_port():
            self._claim(port, "Choose another with --port; the home will keep it")
        elif asked is None and self._ports.claim(DEFAULT_PORT):
            port = DEFAULT_PORT
        self.set(port=port or self._ports.any())

    def journal(self) -> Service | None:
        """None if the user has named a server."""
        if self.settings.journal_url:
            return None
        server = self._redis()
        self.set(journal_url=server.url)
        return server.as_journal(int(self.settings.journal_max_memory))

    def servers(self) -> list[Service]:
        """Settle every other setting, and give the servers that the user has not named."""
        self._settle_api()
        self._settle_index()
        self._settle_flower()
        services = []
        if not self.settings.broker_url:
            broker = self._redis()
            self.set(broker_url=broker.url)
            services.append(broker.as_broker())
        if not self.settings.neo4j_url:
            neo4j = neo4j_server.Neo4jServer(self.home, self._ports.any())
            self.set(neo4j_url=neo4j.url, neo4j_user=neo4j_server.USER, neo4j_password=neo4j.password())
            services.append(neo4j.service(self.settings.cache_dir))
        return services

    def module(self, name: str, module: str, *arguments: str, **traits: Any) -> Service:
        """A child that runs one of Postroom's modules. -P keeps the home's folders off its path."""
        command = [sys.executable, "-P", "-m", module, *arguments]
        return Service(name=name, command=command, environment=self._environment(), **traits)

    def workers(self) -> list[Service]:
        return [
            # The index worker waits for this. With full weights to serve, it fetches the int8 ones itself.
            self.module("model", "search.fetch", "--any-precision", once=True, talks=True, nice=10),
            self.module("relay", "workers.relay", nice=10),
            *(self._worker(name, served) for name, served in queues.LOCAL_WORKERS.items()),
            self.module("flower", "workers.flower", nice=10),
        ]

    def describe(self, services: Iterable[str], pids: dict[str, int]) -> dict[str, object]:
        """The content of stack.json."""
        shown = {"journal_url", "journal_id", "broker_url", "database_url"}
        shown |= {"neo4j_url", "neo4j_user", "neo4j_password"}
        return {
            "url": self.url,
            **self.settings.model_dump(include=shown),
            "flower_url": f"http://{HOST}:{self.settings.flower_port}",
            "flower_user": "operator",
            "flower_password": self.settings.flower_password,
            "services": list(services),
            "processes": pids,
        }

    def _worker(self, name: str, served: tuple[str, ...]) -> Service:
        stages = [queue for queue in served if queue in queues.STAGES]
        if "index" in served:
            # It keeps its priority, because it also answers searches, for which someone waits.
            return self.module(name, "workers", *served, stages=stages, after="model")
        return self.module(name, "workers", *served, stages=stages, nice=10)

    def _redis(self) -> RedisServer:
        return RedisServer(self.home, fetch.redis_server(self.settings.cache_dir), self._ports.any())

    def _claim(self, port: int, hint: str) -> None:
        if not self._ports.claim(port):
            raise SetupError(
                f"Port {port} of {HOST} is taken, or not yours to use. {hint}.", code="port_taken"
            )

    def _kept_port(self) -> int | None:
        kept = _read(self.home.path / "port")
        return int(kept) if kept.isdecimal() and int(kept) < 2**16 else None

    def _settle_api(self) -> None:
        if "webhook_allow" not in self.settings.model_fields_set:
            self.set(webhook_allow=webhook_urls.LOOPBACK)
        token = self.settings.operator_token or _read(self.home.operator_token_file)
        self.set(operator_token=token or secrets.token_hex(32))
        _keep(self.home.operator_token_file, self.settings.operator_token)
        _keep(self.home.path / "port", self.settings.port)

    def _settle_index(self) -> None:
        self.set(index_dir=self.settings.index_dir or self.home.path / "index")
        # Children run in the home, where a relative path would name something else.
        model = Path(self.settings.embedding_model).expanduser()
        if not self.settings.embedding_url and model.is_dir():
            self.set(embedding_model=str(model.absolute()))

    def _settle_flower(self) -> None:
        port = self.settings.flower_port if "flower_port" in self.settings.model_fields_set else 0
        if port:
            self._claim(port, "Change POSTROOM_FLOWER_PORT, or unset it")
        password = self.settings.flower_password or secrets.token_hex(16)
        self.set(flower_port=port or self._ports.any(), flower_password=password)
        self.set(flower_url=self.settings.flower_url or f"http://{HOST}:{self.settings.flower_port}")

    def _environment(self) -> dict[str, str]:
        inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith(_NOT_INHERITED)}
        own = {variable(name): str(value) for name, value in self._own.items()}
        fixed = {variable("env_file"): "", "PYTHONUNBUFFERED": "1"}
        return inherited | environment.variables() | own | fixed


def _read(path: Path) -> str:
    return path.read_text("utf-8", errors="replace").strip() if path.exists() else ""


def _keep(path: Path, value: object) -> None:
    if _read(path) != str(value):
        write_private(path, f"{value}\n")
