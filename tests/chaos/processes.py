"""Faults of the stack's processes."""

import os
import signal
import time
from contextlib import contextmanager

import psutil

from tests.support.stack import alive, eventually

LEASE_SECONDS = 2
CONFIRM_SECONDS = 0.5


def kill(name, run):
    pid = run.stack.pid(name)
    was_alive = alive(pid)
    run.stack.kill(name)
    return was_alive and not alive(pid)


def kill_everything(run):
    pids = run.stack.info["processes"].values()
    run.stack.kill_all()
    gone = not any(map(alive, pids))
    run.stack.start()
    return gone


def restart_journal_rapidly(run):
    """The second kill comes as it starts, and the third as soon as it has acknowledged a send."""
    fired = kill("journal", run) and kill("journal", run)
    return run.load.watch()(lambda call: call.sent, 120) and kill("journal", run) and fired


def pause(name, run):
    """One in three of a worker's pauses outlasts its lease."""
    long = name.startswith("worker-") and run.random.random() < 1 / 3
    with run.stack.paused(name):
        time.sleep(LEASE_SECONDS + 0.3 if long else run.random.uniform(0.1, 0.4))
        return _stopped(run.stack.pid(name))


def stall_journal(run):
    """A pause that outlasts the producer's patience, so that writes land after their 503."""
    with run.stack.paused("journal"):
        return run.load.watch()(lambda call: call.verdict == "503 unconfirmed", CONFIRM_SECONDS + 5)


@contextmanager
def unsupervised(stack, name):
    """Gives a child's pid with the supervisor paused, so that its files can be changed once it is dead."""
    pid = stack.pid(name)
    os.kill(stack.process.pid, signal.SIGSTOP)
    try:
        eventually(lambda: _stopped(stack.process.pid))
        yield pid
    finally:
        os.kill(stack.process.pid, signal.SIGCONT)
    if not alive(pid):
        eventually(lambda: stack.info["processes"].get(name, pid) != pid)


def _stopped(pid):
    return psutil.Process(pid).status() == psutil.STATUS_STOPPED
