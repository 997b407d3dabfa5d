"""Runs a command with no network but its own loopback: `python -m tests.clients.isolated COMMAND...`.

The command also gets process ids of its own, so whatever it leaves running ends with it.
"""

import os
import socket
import sys

_ENTER = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
# The shell stays as process 1, where it collects the orphans.
_START = ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh"]


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


if __name__ == "__main__":
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    os.execvp(_ENTER[0], [*_ENTER, *_START, *sys.argv[1:]])
