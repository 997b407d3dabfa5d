"""Watching a Redis's writes and fsyncs with strace, and cutting its power."""

import re
import sys

import pytest

from tests.support import programs

needs_strace = pytest.mark.skipif(sys.platform != "linux", reason="strace exists only on Linux")


def strace(trace_file, *options):
    """A wrapper for a Redis. Without -f it follows the main thread alone, which does the syncs that matter."""
    return [programs.strace(), "-y", "-s", "0", "-o", trace_file, "-e", "trace=write,fdatasync", *options]


def synced_lengths(trace_file):
    """For each AOF file that was written, how many of those bytes a finished fdatasync covers."""
    written, synced = {}, {}
    for call, path, result in re.findall(
        r"^(\w+)\(\d+<(.+?\.incr\.aof)>.*= (\d+)", trace_file.read_text(), re.M
    ):
        if call == "write":
            written[path] = written.get(path, 0) + int(result)
            synced.setdefault(path, 0)
        else:
            synced[path] = written.get(path, 0)
    return synced
