"""Faults of the journal's disk, made by attaching strace to its Redis."""

import os
import re
import subprocess

from tests.chaos.processes import unsupervised
from tests.support import programs
from tests.support.stack import alive

_SECONDS = 10


def power_cut(run):
    """Redis dies on entering a sync, when it has most to lose, and what no sync covered is cut off."""
    with unsupervised(run.stack, "journal") as pid:
        trace = _trace_until_exit(run, pid, f"fdatasync:signal=KILL:when={run.random.randint(3, 12)}")
        return not alive(pid) and _lose_unsynced(trace, kept=0)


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
