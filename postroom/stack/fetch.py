"""The servers that the stack runs, fetched into the user's cache when it lacks them.

A folder of the cache is filled under another name and then renamed, so one that exists is whole.
"""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from postroom.core.errors import SetupError
from postroom.stack import jars
from postroom.stack.output import say

JAVA_VERSIONS = (17, 21)


def redis_server(cache: Path) -> Path:
    """Redis 8's `redis-server`. Its other programs lie beside it."""
    return conda_program(
        cache / "redis-8",
        "bin/redis-server",
        spec="redis-server>=8,<9",
        what="Redis 8",
        otherwise="name servers of your own in POSTROOM_JOURNAL_URL and POSTROOM_BROKER_URL",
    )


def java(cache: Path) -> Path:
    """A `java` that Neo4j supports: an installed one if there is any."""
    return next((found for found in _installed_javas() if _supported(found)), None) or _own_java(cache)


def neo4j_jars(cache: Path, *, pins: Sequence[jars.Pin] = (), repository: str | None = None) -> Path:
    """The folder of Neo4j's jars, each of which matched its pinned SHA-256 when it was fetched.

    By default the pins are this release's, and the repository is Maven Central.
    """
    pins = pins or jars.pinned()
    return _cached(
        cache / jars.folder_name(pins),
        f"Neo4j Community ({sum(pin.size for pin in pins) // 2**20} MiB)",
        fill=lambda staging, _: jars.download(pins, staging, repository),
        whole=lambda folder: all(pin.has_size_in(folder) for pin in pins),
        otherwise="name a server of your own in POSTROOM_NEO4J_URL",
    )


def conda_program(folder: Path, program: str, *, spec: str, what: str, otherwise: str) -> Path:
    """A program of the conda-forge package `spec`, which is installed in `folder` unless it is there."""
    _cached(
        folder,
        what,
        fill=lambda staging, final: _install(spec, staging, final),
        whole=lambda folder: (folder / program).is_file(),
        otherwise=otherwise,
    )
    return folder / program


def _own_java(cache: Path) -> Path:
    return conda_program(
        cache / "java-21",
        "lib/jvm/bin/java",
        spec="openjdk=21",
        what="Java 21",
        otherwise="install Java 17 or 21",
    )


def _installed_javas() -> Iterator[Path]:
    if java_home := os.environ.get("JAVA_HOME"):
        yield Path(java_home, "bin/java").absolute()
    if on_path := shutil.which("java"):
        yield Path(on_path).absolute()


def _supported(program: Path) -> bool:
    try:
        answer = subprocess.run(
            [program, "-version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return False
    version = re.search(rb'version "(\d+)', answer.stderr)
    return version is not None and int(version[1]) in JAVA_VERSIONS


def _cached(
    folder: Path,
    what: str,
    *,
    fill: Callable[[Path, Path], None],
    whole: Callable[[Path], bool],
    otherwise: str,
) -> Path:
    if whole(folder):
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _turn(folder, what):
            if not whole(folder):
                _fetch(folder, what, fill)
    # rattler's errors share no root but this one.
    except Exception as error:
        reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise SetupError(
            f"Cannot fetch {what} into {folder.parent}: {reason}. "
            f"Check the network and that folder (POSTROOM_CACHE_DIR), or {otherwise}."
        ) from error
    return folder


def _turn(folder: Path, what: str) -> FileLock:
    lock = FileLock(f"{folder}.lock")
    try:
        with lock.acquire(blocking=False):
            pass
    except Timeout:
        say(f"Waiting for another Postroom to fetch {what}...")
    return lock


def _fetch(folder: Path, what: str, fill: Callable[[Path, Path], None]) -> None:
    say(f"Fetching {what} into {folder}...")
    began = time.monotonic()
    staging = Path(f"{folder}.partial")
    if folder.exists():
        shutil.rmtree(staging, ignore_errors=True)
        folder.rename(staging)
    fill(staging, folder)
    _sync(staging)
    staging.rename(folder)
    say(f"Fetched {what} in {time.monotonic() - began:.0f} s.")


def _sync(folder: Path) -> None:
    """Without this, a power cut could keep the rename and lose the files' contents."""
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                os.fsync(file.fileno())


def _install(spec: str, staging: Path, final: Path) -> None:
    from postroom.stack import conda

    conda.install(spec, staging, final)
