"""What a 25 MiB upload or download costs the producer in memory, and other agents in time, on each database."""

import multiprocessing
import os
import time
from contextlib import contextmanager
from functools import partial

import psutil

from bench import load
from bench.report import compare, figure
from tests.support.attachments import download, send_file
from tests.support.postgres import Postgres
from tests.support.rig import Rig
from tests.support.stack import eventually

_BYTES = 25 * 2**20
_SETTINGS = {"sends_per_minute": 0, "max_agent_attachment_bytes": "1TiB"}


def run(folder):
    with Rig(folder) as rig:
        _measure("SQLite", rig.serve(**_SETTINGS))
    with Postgres() as server, Rig(folder) as rig:
        _measure("PostgreSQL", rig.serve(database_url=server.url(), **_SETTINGS))


def _measure(database, api):
    alice, bob, carol = api.agents("alice", "bob", "carol")
    # The first use of the database opens its connections and threads, whatever the file's size.
    download(carol, *(small := send_file(carol, "@me", b"small")))
    head = load.request("POST", "/v1/attachments?name=large", carol.token, Content_Length=_BYTES)
    upload = partial(_upload, api.url, head + (content := os.urandom(_BYTES)))
    added = _added_memory(api, upload)
    figure(f"{database}: a 25 MiB upload adds to the producer", added, "MiB", at_most=10 * 2**20)

    sent, stored = send_file(carol, "@me", content)
    # A new producer, so that the download cannot reuse memory that the uploads left.
    api.process.kill()
    api.process.start()
    eventually(api.ready)
    download(carol, *small)
    asked = load.request("GET", f"/v1/messages/{sent['id']}/attachments/{stored['id']}", carol.token)
    fetch = partial(_download, api.url, asked)
    added = _added_memory(api, fetch)
    figure(f"{database}: a 25 MiB download adds to the producer", added, "MiB", at_most=10 * 2**20)

    def send_p50():
        return load.p50(api.url, [load.send(alice, bob.name) for _ in range(1000)])

    def send_p50_during(transfer):
        with _repeating(transfer):
            return send_p50()

    for name, transfer in ("uploads", upload), ("downloads", fetch):
        during = partial(send_p50_during, transfer)
        compare(f"{database}: send p50 during 25 MiB {name}, to idle", during, send_p50, at_most=1.5)


def _upload(url, asked):
    with load.Connection(url) as connection:
        connection.call(asked)


def _download(url, asked):
    with load.Connection(url) as connection:
        connection.socket.sendall(asked)
        buffer = bytearray(2**20)
        count = connection.socket.recv_into(buffer)
        assert buffer.startswith(b"HTTP/1.1 200"), buffer[:count]
        left = _BYTES - count + buffer.index(b"\r\n\r\n") + 4
        while left:
            left -= (count := connection.socket.recv_into(buffer))
            assert count, "The download was cut."


def _added_memory(api, transfer):
    """The most by which the producer's resident memory grows during one transfer."""
    producer = psutil.Process(api.process.popen.pid)
    before = peak = producer.memory_info().rss
    child = _forked(transfer)
    while child.is_alive():
        peak = max(peak, producer.memory_info().rss)
        time.sleep(0.001)
    assert child.exitcode == 0
    return peak - before


@contextmanager
def _repeating(transfer):
    """One transfer after another, from a process of its own, for as long as the block lasts."""
    begun, ended = multiprocessing.Event(), multiprocessing.Event()

    def repeat():
        begun.set()
        while not ended.is_set():
            transfer()

    child = _forked(repeat)
    try:
        assert begun.wait(60)
        yield
    finally:
        ended.set()
        child.join()
    assert child.exitcode == 0


def _forked(action):
    child = multiprocessing.get_context("fork").Process(target=action)
    child.start()
    return child
