"""Services that start without their imports, which are most of a start. The tests start about two hundred."""

import atexit
import contextlib
import functools
import json
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.stack import clean_env


class Forked:
    """`python -m MODULE ARGUMENT...` in a session of its own, with as much of `Popen` as the tests use."""

    def __init__(self, command, folder, env, log):
        module, *arguments = command
        # Python reads these only as it starts, as with the PYTHONPATH that meters scripts.
        startup = frozenset(item for item in env.items() if item[0].startswith("PYTHON"))
        self.returncode = None
        self._status, theirs = socket.socketpair()
        with theirs:
            request = json.dumps([arguments, str(folder), env]).encode()
            socket.send_fds(_forker(module, startup), [request], [log.fileno(), theirs.fileno()])
        self.pid = self._read_number(60)

    def poll(self):
        with contextlib.suppress(BlockingIOError):
            self.wait(0)
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None:
            self.returncode = self._read_number(timeout)
            self._status.close()
        return self.returncode

    def _read_number(self, timeout):
        self._status.settimeout(timeout)
        told = self._status.recv(8)
        assert told, "forker.py has ended. Its error is in the output of the first test that needed it."
        return int(told)


@functools.cache
def _forker(module, startup):
    env = {name: value for name, value in clean_env().items() if not name.startswith("PYTHON")} | dict(
        startup
    )
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", Path(__file__).with_name("forker.py"), module]
        # In its own session it outlives a Ctrl-C, and so still reports the exits that the rigs then wait for.
        process = subprocess.Popen(command, stdin=theirs, env=env, start_new_session=True)
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours
