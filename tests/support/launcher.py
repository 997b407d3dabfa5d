"""The process of a stand-in client. It only starts commands, so that they are its children. See stand_in.py.

Its standard input is a socket. A request is a command and an environment, with four descriptors: the command's
three streams, and one on which it is told the exit code.
"""

import json
import os
import socket
import subprocess
import threading


def run(request, descriptors):
    stdin, stdout, stderr, status = descriptors
    command, env = json.loads(request)
    child = subprocess.Popen(
        command, shell=isinstance(command, str), env=env, stdin=stdin, stdout=stdout, stderr=stderr
    )
    for descriptor in (stdin, stdout, stderr):
        os.close(descriptor)
    with os.fdopen(status, "w") as told:
        told.write(str(child.wait()))


if __name__ == "__main__":
    requests = socket.socket(fileno=0)
    while (received := socket.recv_fds(requests, 2**16, 4))[0]:
        requests.send(b".")
        threading.Thread(target=run, args=received[:2], daemon=True).start()
