"""Faults of the disk, made by attaching strace to the journal's Redis, or to a thread that writes the database."""

import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.chaos.processes import unsupervised
from tests.support import programs
from tests.support.stack import alive

_SECONDS = 10


def power_cut(run):
    """Redis dies on entering a sync, when it has most to lose, and what no sync covered is cut off."""
    with unsupervised(run.stack, "journal") as pid:
        return cut_journal(run, pid)


def cut_journal(run, pid):
    trace = _trace_until_exit(run, pid, f"fdatasync:signal=KILL:when={run.random.randint(3, 12)}")
    return not alive(pid) and _lose_unsynced(trace, kept=0)


class DatabaseLog:
    """SQLite's log, as it was while a writer had its lock and had yet to write. SQLite overwrites it in place."""

    def __init__(self, run):
        self.file, self.trace = Path(f"{run.database}-wal"), run.folder / "database.strace"
        self._run, self._before = run, self.file.read_bytes()

    def lose_unsynced(self):
        """Undo the writes that no sync covered, from a random one on. Gives whether there were any."""
        unsynced = []
        for line in self.trace.read_text().splitlines():
            if write := re.match(r"pwrite64\(.*, (\d+), (\d+)\) += \d+$", line):
                unsynced.append((int(write[2]), int(write[1])))
            elif re.match(r"f(data)?sync\(.*= 0$", line):
                unsynced.clear()
        with self.file.open("r+b") as file:
            for start, size in unsynced[int(len(unsynced) * self._run.random.random()) :]:
                file.seek(start)
                file.write(self._before[start : start + size].ljust(size, b"\0"))
        # The log's index is never synced.
        Path(f"{self._run.database}-shm").unlink(missing_ok=True)
        return bool(unsynced)


@contextmanager
def database_log(run, thread, *, dying):
    """Records what a thread writes to SQLite's log. If `dying`, its process is killed as it enters a sync of that."""
    log, syncs = DatabaseLog(run), "fsync,fdatasync"
    command = [programs.strace(), "-s0", f"-p{thread}", "-o", log.trace, f"--trace-path={log.file}"]
    command += [f"--trace=pwrite64,{syncs}", *([f"--inject={syncs}:signal=KILL"] if dying else [])]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
        try:
            said = strace.stderr.readline()
            assert "attached" in said, f"strace needs root, or kernel.yama.ptrace_scope=0: {said}"
            yield log
            strace.wait(_SECONDS)
        finally:
            strace.terminate()


def failed_sync(run):
    """A sync fails with EIO, and only a part of what it was to cover reaches the disk."""
    with unsupervised(run.stack, "journal") as pid:
        trace = _trace_until_exit(run, pid, f"fdatasync:error=EIO:when={run.random.randint(3, 12)}+")
        return "EIO" in trace and not alive(pid) and _lose_unsynced(trace, kept=run.random.random())


def full_disk(run):
    """Every write to the AOF fails with ENOSPC."""
    paths = [f"--trace-path={path}" for path in run.stack.home.resolve().glob("journal/*/*.incr.aof")]
    with unsupervised(run.stack, "journal") as pid:
        return "ENOSPC" in _trace_until_exit(run, pid, "write:error=ENOSPC", *paths) and not alive(pid)


def _trace_until_exit(run, pid, injection, *options):
    trace = run.folder / "journal.strace"
    command = [programs.strace(), "-y", "-s0", f"-p{pid}", "-o", trace, "--trace=write,fdatasync", *options]
    with subprocess.Popen([*command, f"--inject={injection}"], stderr=subprocess.PIPE, text=True) as strace:
        try:
            said = strace.communicate(timeout=_SECONDS)[1]
            assert "attached" in said, f"strace needs root, or kernel.yama.ptrace_scope=0: {said}"
        except subprocess.TimeoutExpired:
            pass
        finally:
            strace.terminate()
    return trace.read_text()


def _lose_unsynced(trace, *, kept):
    """Cut off the bytes written since the last sync that was seen to succeed, all but the share `kept`."""
    unsynced = {}
    for call, path, result in re.findall(r"^(\w+)\(\d+<(.+?\.incr\.aof)>.*= (\d+)$", trace, re.MULTILINE):
        if call == "fdatasync":
            unsynced[path] = 0
        elif path in unsynced:
            unsynced[path] += int(result)
    for path, count in unsynced.items():
        if count:
            os.truncate(path, os.stat(path).st_size - count + int(count * kept))  # noqa: PTH116
    return any(unsynced.values())
