"""A real PostgreSQL, fetched from conda-forge, on loopback."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from postroom.core.config.settings import Settings
from postroom.stack import fetch
from tests.support.rig import free_port
from tests.support.stack import eventually

PASSWORD = "the-database-password-of-a-test"
# PostgreSQL refuses to run as root, so it then runs as `nobody`.
_AS_ROOT = os.geteuid() == 0


class Postgres:
    """One server, in which each test makes a database of its own."""

    def __init__(self, *options):
        # Not under pytest's folder, which only its owner may enter.
        self.folder = Path(tempfile.mkdtemp(prefix="postroom-postgres-", dir=_open_temporary_folder()))
        self.port, self.options, self.popen = free_port(), options, None
        self._programs, self._user = _programs(), {}
        (self.folder / "password").write_text(PASSWORD)
        if _AS_ROOT:
            nobody = pwd.getpwnam("nobody")
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, self.folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        create = "-D data -U postroom --pwfile password -A password -E UTF8 --locale C --no-sync"
        made = self._run("initdb", *create.split())
        assert made.wait(120) == 0, self.log
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def start(self):
        listen = ("-h", "127.0.0.1", "-p", str(self.port), "-k", "")
        self.popen = self._run("postgres", "-D", "data", *listen, *self.options)
        eventually(self._answers, 60)

    def stop(self):
        """At once, with no checkpoint, as in a crash."""
        if self.popen.poll() is None:
            self.popen.send_signal(signal.SIGQUIT)
        self.popen.wait(30)

    @contextmanager
    def paused(self):
        self.popen.send_signal(signal.SIGSTOP)
        children = psutil.Process(self.popen.pid).children()
        try:
            _signal(children, signal.SIGSTOP)
            yield
        finally:
            _signal(children, signal.SIGCONT)
            self.popen.send_signal(signal.SIGCONT)

    def url(self, name="postgres"):
        return f"postgresql://postroom:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        """The URL of an empty one."""
        self.execute(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex[:8]}')}")
        return self.url(name)

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                [self._programs / program, *arguments],
                cwd=self.folder,
                env={"LC_ALL": "C", "TZ": "UTC0", "PATH": os.defpath},
                stdout=log,
                stderr=log,
                **self._user,
            )

    def _answers(self):
        assert self.popen.poll() is None, self.log
        with suppress(psycopg.OperationalError):
            self.execute("SELECT 1")
            return True
        return False


def _programs():
    """The folder of PostgreSQL's programs. They know their own path, so root's must lie where `nobody` can reach."""
    cache = Settings().cache_dir
    if _AS_ROOT:
        cache = _open_temporary_folder() / "postroom-tests-of-root"
        cache.mkdir(exist_ok=True)
        assert cache.lstat().st_uid == 0, f"{cache} is another user's. Remove it."
        cache.chmod(0o755)
    umask = os.umask(0o022)
    try:
        return fetch.conda_program(
            cache / "postgresql-17",
            "bin/postgres",
            spec="postgresql=17",
            what="PostgreSQL",
            otherwise="try later",
        ).parent
    finally:
        os.umask(umask)


def _open_temporary_folder():
    """One that any user can reach."""
    chosen = Path(tempfile.gettempdir()).resolve()
    return chosen if all(path.stat().st_mode & 0o001 for path in (chosen, *chosen.parents)) else Path("/tmp")


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
