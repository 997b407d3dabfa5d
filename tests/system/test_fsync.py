"""The ack follows the fsync. Each check also runs on a control that acks without one, and must fail there."""

import itertools
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest
import redis

from tests.support.rig import SYNCING
from tests.support.stack import eventually
from tests.support.syncs import needs_strace, strace, synced_lengths

pytestmark = needs_strace
_DELAY_SECONDS = 0.3


class Postroom:
    options = SYNCING

    def __init__(self, rig, journal):
        self.api = rig.serve(journal, sends_per_minute=0)
        self.alice = self.api.register("alice")

    def send(self):
        response = self.alice.try_send("@me")
        return response.json()["id"] if response.status_code == 201 else None

    def stored(self, rig, journal):
        self.alice.api = rig.serve(journal)
        return lambda id_: self.alice.request("GET", f"/messages/{id_}").status_code == 200


class Control:
    """What Postroom would be if it took the word of a Redis under `appendfsync no`, which it refuses to."""

    options = ("--appendonly", "yes", "--appendfsync", "no")

    def __init__(self, rig, journal):
        self.client = journal.client

    def send(self):
        try:
            return self.client.xadd("mail", {"body": "x"})
        except redis.RedisError:
            return None

    def stored(self, rig, journal):
        return lambda id_: bool(journal.client.xrange("mail", id_, id_))


both = pytest.mark.parametrize(("mailbox", "durable"), [(Postroom, True), (Control, False)])


@both
def test_no_ack_comes_before_a_delayed_fsync_ends(rig, mailbox, durable):
    delay = f"inject=fdatasync:delay_exit={int(_DELAY_SECONDS * 1e6)}"
    sender = mailbox(rig, rig.redis(*mailbox.options, wrapper=strace(rig.folder / "trace", "-e", delay)))
    waits = []
    for _ in range(4):
        started = time.monotonic()
        assert sender.send()
        waits.append(time.monotonic() - started)
    assert (min(waits) >= _DELAY_SECONDS) == durable


@both
def test_no_ack_comes_when_the_fsync_fails(rig, mailbox, durable):
    trace = rig.folder / "trace"
    journal = rig.redis(*mailbox.options, wrapper=strace(trace, "-e", "inject=fdatasync:error=EIO:when=30"))
    sender = mailbox(rig, journal)
    acked = list(itertools.takewhile(bool, (sender.send() for _ in range(40))))
    assert acked
    assert (len(acked) < 40) == durable
    if durable:
        eventually(lambda: "EIO" in trace.read_text())
        assert sender.alice.try_send("@me").json()["code"] == "journal_down"
    assert _all_survive_a_power_cut(rig, journal, trace, sender, acked) == durable


@both
def test_every_acked_id_survives_a_power_cut_under_load(rig, mailbox, durable):
    trace = rig.folder / "trace"
    journal = rig.redis(*mailbox.options, wrapper=strace(trace))
    sender, acked, pid = mailbox(rig, journal), [], journal.client.info()["process_id"]

    def load():
        for _ in range(5000):
            try:
                id_ = sender.send()
            except httpx2.TransportError:
                return
            if not id_:
                return
            acked.append(id_)

    with ThreadPoolExecutor(8) as pool:
        loads = [pool.submit(load) for _ in range(8)]
        eventually(lambda: len(acked) >= 300)
        os.kill(pid, signal.SIGKILL)
    for done in loads:
        done.result()
    assert _all_survive_a_power_cut(rig, journal, trace, sender, acked) == durable


def _all_survive_a_power_cut(rig, journal, trace, sender, acked):
    if pid := next((child.pid for child in _children(journal)), None):
        os.kill(pid, signal.SIGKILL)
    journal.exit_code()
    lengths = synced_lengths(trace)
    assert lengths
    for path, length in lengths.items():
        os.truncate(path, length)
    return all(map(sender.stored(rig, rig.redis(*SYNCING, folder=journal.folder)), acked))


def _children(journal):
    return psutil.Process(journal.popen.pid).children() if journal.popen.poll() is None else []
