"""The process that forks the copies of one service, having imported its code once. See forked.py.

Its standard input is a socket, and it ends when that closes. A request is arguments, a folder and an environment,
with two descriptors: the copy's log, and a socket on which it is told the copy's pid and later its exit code, in
eight bytes each.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys
from pathlib import Path

# What each service imports on its way to being ready. None of these may start a thread, which a fork would lose.
_IMPORTS = {
    "producer": (
        "producer.app",
        "pydantic.v1",
        "sqlalchemy.dialects.sqlite",
        "uvicorn.protocols.http.httptools_impl",
        "uvloop",
    ),
    "workers.relay": ("postroom.core.pipeline.broker", "postroom.core.pipeline.processes"),
    "workers": ("workers.stores", "workers.worker"),
}


def fork_for_each_request(requests):
    """Returns only in a new copy, with what it was asked for."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while (received := socket.recv_fds(requests, 2**20, 2))[0]:
        request, (log, status) = received[:2]
        if os.fork() == 0:
            requests.close()
            fork_and_report(status)
            return log, *json.loads(request)
        os.close(log)
        os.close(status)
    os._exit(0)


def fork_and_report(status):
    """Returns in the child. Only a parent learns an exit code, so this one stays to pass it on."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if pid := os.fork():
        try:
            os.write(status, b"%8d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)
    # The pid is told only now, so that the test can signal its group at once.
    os.setsid()
    os.write(status, b"%8d" % os.getpid())
    os.close(status)


def become(service, log, arguments, folder, env):
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), 0)
    for stream in (1, 2):
        os.dup2(log, stream)
    os.close(log)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = arguments
    runpy.run_module(service, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    service = sys.argv[1]
    for module in _IMPORTS[service]:
        importlib.import_module(module)
    # A collection in a child would otherwise copy every page that holds one of these objects.
    gc.freeze()
    become(service, *fork_for_each_request(socket.socket(fileno=os.dup(0))))
