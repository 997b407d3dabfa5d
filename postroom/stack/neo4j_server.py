"""The stack's Neo4j. Run as a module, it fetches and prepares the server and then becomes it.

So a slow download holds up nothing else, is stopped like any child, and is retried like any exit.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from postroom.core.config.home import Home, write_private
from postroom.core.errors import SetupError
from postroom.stack import fetch
from postroom.stack.children import Service
from postroom.stack.ports import HOST

USER = "neo4j"

_JAVA_OPTIONS = (
    "-Xms64m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:+ExitOnOutOfMemoryError",
    # Gives back what the compilers have freed. A Java that cannot, being older or not on Linux, goes on without.
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:TrimNativeHeapInterval=5000",
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "--add-opens=java.base/java.io=ALL-UNNAMED",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
)
_CONFIGURATION = """\
server.default_listen_address={host}
server.bolt.listen_address={host}:{port}
server.http.enabled=false
server.https.enabled=false
server.memory.pagecache.size=128m
dbms.usage_report.enabled=false
# Without these three, an empty graph takes 515 MB of disk.
db.tx_log.preallocate=false
db.tx_log.rotation.size=16m
db.tx_log.rotation.retention_policy=false
# Without this, a stop takes 10 s.
internal.dbms.bolt.netty_server_shutdown_quiet_period=0
"""


@dataclass(frozen=True, slots=True)
class Neo4jServer:
    home: Home
    port: int

    @property
    def url(self) -> str:
        return f"bolt://{HOST}:{self.port}"

    def password(self) -> str:
        """Made once, and kept beside the data that it opens."""
        path = self.home.path / "neo4j" / "password"
        if not path.exists():
            write_private(path, secrets.token_hex(24))
        return path.read_text().strip()

    def service(self, cache: Path) -> Service:
        password = self.password()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("NEO4J_")}
        return Service(
            name="neo4j",
            command=[sys.executable, "-P", "-m", __name__, str(cache), str(self.port)],
            # Java reads paths in the locale's encoding, and under "C" finds none that is not ASCII.
            environment=inherited | {"LC_ALL": "C.UTF-8"},
            nice=10,
            talks=True,
            stages=["graph"],
            steady_seconds=60,
            reason=r"^Caused by|\bERROR\b|^Error",
            # The folder may have been deleted since, and the other children still hold this password.
            before_start=lambda: write_private(self.home.path / "neo4j" / "password", password),
        )


def _become_neo4j(folder: Path, cache: Path, port: int) -> NoReturn:
    try:
        java = [str(fetch.java(cache)), "-cp", str(fetch.neo4j_jars(cache) / "*")]
    except SetupError as error:
        print(error.detail)
        sys.exit(os.EX_TEMPFAIL)
    # Progress was for the user. The rest is for the log.
    os.dup2(1, 2)
    conf = folder / "conf"
    write_private(conf / "neo4j.conf", _CONFIGURATION.format(host=HOST, port=port))
    os.environ.update(NEO4J_HOME=str(folder), NEO4J_CONF=str(conf))
    if not (folder / "data/dbms/auth.ini").exists():
        _set_password(java, folder)
    _guard_first_start(folder / "data", port)
    server = ["org.neo4j.server.CommunityEntryPoint", f"--home-dir={folder}", f"--config-dir={conf}"]
    os.execv(java[0], [*java, *_JAVA_OPTIONS, *server, "--console-mode"])


def _set_password(java: list[str], folder: Path) -> None:
    """The password goes in a file of arguments, since any user can read a command line."""
    arguments = folder / "conf" / "set-password.args"
    password = (folder / "password").read_text().strip()
    write_private(arguments, f"org.neo4j.cli.AdminTool dbms set-initial-password {password}\n")
    done = subprocess.run([*java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"@{arguments}"])
    arguments.unlink()
    if done.returncode:
        sys.exit(1)


def _guard_first_start(data: Path, port: int) -> None:
    """Neo4j never recovers from a kill while it creates its databases, so such a start is begun again.

    A mark lies in the data until Bolt listens, before which nothing can have been stored.
    """
    mark = data / "unfinished"
    if (data / "databases/system").exists() and not mark.exists():
        return
    write_private(mark, "")
    for name in "databases", "transactions":
        shutil.rmtree(data / name, ignore_errors=True)
    # The watcher is Neo4j's own child: the supervisor may be killed while Neo4j goes on to store mail.
    server = os.getpid()
    if os.fork() == 0:
        try:
            _unmark_once_listening(mark, port, server)
        finally:
            os._exit(0)


def _unmark_once_listening(mark: Path, port: int, server: int) -> None:
    while os.getppid() == server:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                mark.unlink()
                os.fsync(os.open(mark.parent, os.O_RDONLY))
                return
        time.sleep(0.02)


if __name__ == "__main__":
    _become_neo4j(Path("neo4j").absolute(), Path(sys.argv[1]), int(sys.argv[2]))
