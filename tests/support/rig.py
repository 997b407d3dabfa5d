"""Single servers and processes, for tests that need less than a stack, or need it set up wrongly."""

import contextlib
import functools
import os
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from postroom.core.config import database_urls
from postroom.core.config.settings import Settings
from postroom.stack import fetch
from postroom.stack.ports import Ports
from tests.support.api import Api
from tests.support.forked import Forked
from tests.support.stack import POSTROOM, clean_env, eventually

OPERATOR_TOKEN = "the-operator-token-of-a-test"
SYNCING = ("--appendonly", "yes", "--appendfsync", "always")
# The module that each of these commands becomes.
_SERVICES = {"serve": "producer", "relay": "workers.relay", "worker": "workers"}
_ports = Ports()


def free_port():
    """A port that no outgoing connection can take while its server restarts."""
    return _ports.any()


def _seed(file):
    """Give a new database its schema, which spares each producer a third of a second of importing Alembic."""
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(_empty_database())


@functools.cache
def _empty_database():
    from postroom.core.database import tables
    from postroom.core.database.blocking import Database

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "empty")
        with (
            contextlib.closing(Database(database_urls.of_file(file), "")) as database,
            database.writing() as sql,
        ):
            sql.execute(tables.stamp.delete())
        return file.read_bytes()


class Process:
    def __init__(self, command, folder, env):
        self.command, self.folder, self.env = [str(word) for word in command], folder, env
        self.log_file = folder / f"{uuid.uuid4().hex[:8]}.log"
        self.start()

    def start(self):
        with self.log_file.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, cwd=self.folder, env=self.env, stdout=log, stderr=log, start_new_session=True
            )

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def signal(self, number):
        os.killpg(self.popen.pid, number)

    def kill(self):
        if self.popen.poll() is None:
            # A forked process is gone a moment before its exit is reported.
            with contextlib.suppress(ProcessLookupError):
                self.signal(signal.SIGKILL)
        self.popen.wait()

    def exit_code(self):
        return self.popen.wait(60)


class ForkedProcess(Process):
    """Its command is a service's module, and then its arguments."""

    def start(self):
        with self.log_file.open("ab") as log:
            self.popen = Forked(self.command, self.folder, self.env, log)


class Redis(Process):
    def __init__(self, folder, *options, wrapper=()):
        folder.mkdir(exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.database_url = database_urls.of_file(folder / "database" / "postroom.sqlite3")
        self.client = redis.Redis(port=self.port, host="127.0.0.1", retry=Retry(NoBackoff(), 0), protocol=2)
        program = fetch.redis_server(Settings().cache_dir)
        command = [*wrapper, program, "--bind", "127.0.0.1", "--port", self.port, "--save", "", *options]
        super().__init__(command, folder, os.environ | {"LC_ALL": "C"})

    def start(self):
        super().start()
        eventually(self._answers, every_seconds=0.01)

    def _answers(self):
        with contextlib.suppress(redis.ConnectionError):
            return self.client.ping()
        assert self.popen.poll() is None, self.log
        return False


class Rig:
    """Owns what it starts, and kills it all at the end."""

    # The tests turn this on. A benchmark measures processes that share no memory.
    forks = False

    def __init__(self, folder):
        self.folder = Path(folder)
        self._started = []
        self._broker = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self._started):
            process.kill()

    def redis(self, *options, wrapper=(), folder=None):
        return self.own(Redis(folder or self.folder / uuid.uuid4().hex[:8], *options, wrapper=wrapper))

    def journal(self, *options, folder=None):
        return self.redis(*SYNCING, *options, folder=folder)

    def tls_journal(self, *options):
        """A journal that also speaks TLS: it, that port, and the file of its self-signed certificate."""
        openssl = fetch.redis_server(Settings().cache_dir).with_name("openssl")
        key, certificate, port = self.folder / "key.pem", self.folder / "certificate.pem", free_port()
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=journal -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([openssl, *request.split(), "-keyout", key, "-out", certificate], check=True)
        tls = ("--tls-port", port, "--tls-key-file", key, "--tls-cert-file", certificate)
        return self.journal(*tls, "--tls-auth-clients", "no", *options), port, certificate

    @property
    def broker(self):
        self._broker = self._broker or self.redis()
        return self._broker

    def postroom(self, command, *arguments, journal, **settings):
        """Each journal has a SQLite database, in its folder. `database_url=""` names none."""
        base = {"journal_url": journal.url, "broker_url": self.broker.url, "operator_token": OPERATOR_TOKEN}
        base["database_url"] = getattr(journal, "database_url", "")
        env = clean_env(**base | settings)
        if self.forks and command in _SERVICES:
            return self.own(ForkedProcess([_SERVICES[command], *arguments], self.folder, env))
        return self.own(Process([*POSTROOM, command, *arguments], self.folder, env))

    def serve(self, journal=None, **settings):
        """A producer with no workers. Its Api has `.process`, `.journal` and `.database_url`."""
        port, journal = free_port(), journal or self.journal()
        if "database_url" not in settings and hasattr(journal, "database_url"):
            _seed(database_urls.file_of(journal.database_url))
        api = Api(f"http://127.0.0.1:{port}", OPERATOR_TOKEN)
        api.journal, api.process = journal, self.postroom("serve", journal=journal, port=port, **settings)
        api.database_url = api.process.env["POSTROOM_DATABASE_URL"]
        eventually(lambda: api.ready() or api.process.popen.poll() is not None, 60, every_seconds=0.02)
        assert api.process.popen.poll() is None, api.process.log
        return api

    def own(self, process):
        self._started.append(process)
        return process
