"""Who runs in a home: its lock, and the record that lets the next holder end a killed holder's children."""

import contextlib
import json
import os
import signal
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from postroom.core.config.home import Home, write_private
from postroom.core.errors import SetupError
from postroom.stack import processes
from postroom.stack.output import command, say
from postroom.stack.processes import Identity


class HomeInUse(SetupError):
    code = "home_in_use"


@dataclass(frozen=True, slots=True)
class Tenants:
    # The `postroom up` that holds the home. Other holders, such as a restore, are not `down`'s to stop.
    up: Identity | None = None
    children: dict[str, Identity] = field(default_factory=dict)

    @classmethod
    def read(cls, home: Home) -> "Tenants":
        try:
            record = json.loads(_record_file(home).read_bytes())
            if record["folder"] != _folder_id(home):
                return cls()
            children = {name: Identity(**child) for name, child in record["children"].items()}
            return cls(record["up"] and Identity(**record["up"]), children)
        except (OSError, ValueError, LookupError, TypeError):
            return cls()

    def write(self, home: Home) -> None:
        # Not synced: no process outlives a power cut, and a child is unrecorded until this returns.
        draft = _record_file(home).with_suffix(".new")
        draft.write_text(json.dumps({"folder": _folder_id(home)} | asdict(self)))
        draft.replace(_record_file(home))


def _record_file(home: Home) -> Path:
    return home.path / "run" / "processes.json"


def _folder_id(home: Home) -> list[int]:
    """The same after a move and different in a copy, whose record names the original's processes."""
    status = home.path.stat()
    return [status.st_dev, status.st_ino]


@contextlib.contextmanager
def hold(home: Home) -> Iterator[bool]:
    """Lock the home, creating it if need be, and end any orphans. Gives whether there were some."""
    lock = FileLock(home.path / "run" / "lock")
    try:
        home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home.path / "run").mkdir(mode=0o700, exist_ok=True)
        # A moment's patience, for a holder that was just killed.
        lock.acquire(timeout=0.5)
    except Timeout:
        raise HomeInUse(_in_use(home)) from None
    except OSError as error:
        raise SetupError(
            f"Cannot use {home.path} as a home: {error.strerror}. Name a folder you can write with --home."
        ) from error
    try:
        yield _end_orphans(home)
    finally:
        lock.release()


def _in_use(home: Home) -> str:
    up = Tenants.read(home).up
    if up is None or not up.runs():
        return (
            f"{home.path} is in use by another Postroom command. Wait for it to end, or use another --home."
        )
    return (
        f"{home.path} is in use by `postroom up` (pid {up.pid}). "
        f"Stop it with `{command('postroom', 'down', '--home', home.path)}`, or use another --home."
    )


def _end_orphans(home: Home) -> bool:
    orphans = {name: child for name, child in Tenants.read(home).children.items() if child.runs()}
    if orphans:
        say(f"Ending what an earlier `postroom up` left running: {', '.join(orphans)}.")
        processes.end_in_order(orphans)
    return bool(orphans)


def down(home: Home) -> bool:
    """Stop the home's `postroom up`, or what a killed one left. Gives whether anything ran."""
    if not (home.path / "run").is_dir():
        return False
    stopped = _stop_up(home)
    with hold(home) as had_orphans:
        with contextlib.suppress(SetupError):
            if (described := home.stack()).get("processes"):
                write_private(home.stack_file, json.dumps(described | {"processes": {}}, indent=2))
        return stopped or had_orphans


def _stop_up(home: Home) -> bool:
    up = Tenants.read(home).up
    if up is None or not up.runs():
        return False
    for numbers in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        with contextlib.suppress(ProcessLookupError):
            for number in numbers:
                os.kill(up.pid, number)
        if processes.wait_until(lambda: not up.runs(), seconds=30):
            break
    return True
