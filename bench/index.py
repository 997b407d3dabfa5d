"""The index's drain beside the first release's, and how soon new mail is found behind another agent's backlog."""

import signal
import statistics
import time
import uuid

from bench import load
from bench.commands import first_release
from bench.report import compare, figure
from tests.support.rig import OPERATOR_TOKEN, Process, Rig
from tests.support.stack import POSTROOM, START_SECONDS, clean_env, eventually

OPTIONS = {"sends_per_minute": 0, "sweep_seconds": 0}
_DRAINED = 400


class Released(Rig):
    def __init__(self, folder):
        super().__init__(folder / "then")
        self.source = first_release(folder)

    def postroom(self, *arguments, journal, **settings):
        base = {"journal_url": journal.url, "broker_url": self.broker.url, "operator_token": OPERATOR_TOKEN}
        env = clean_env(**base | settings | {"database_url": ""}) | {"PYTHONPATH": str(self.source)}
        return self.own(Process([*POSTROOM, *arguments], self.folder, env))


class Office:
    """A journal, a producer, a relay and an index worker."""

    def __init__(self, rig):
        rig.folder.mkdir()
        self.api = rig.serve(**OPTIONS)
        self.relay = rig.postroom("relay", journal=self.api.journal, **OPTIONS)
        rig.postroom("worker", "index", journal=self.api.journal, index_dir=rig.folder / "index", **OPTIONS)
        self.alice, self.bob = self.api.agents("alice", "bob")
        eventually(lambda: self.status()["ok"] and not self.status()["lag"], START_SECONDS)

    def status(self):
        return self.api.status()["stages"]["index"]

    def flood(self, count, **fields):
        load.flood(self.api.url, [load.send(self.alice, self.bob.name, **fields) for _ in range(count)])

    def drain(self, count, until="lag"):
        self.relay.signal(signal.SIGSTOP)
        self.flood(count)
        self.relay.signal(signal.SIGCONT)
        started = time.perf_counter()
        while self.status()[until]:
            assert time.perf_counter() < started + 300
            time.sleep(0.1)
        return count / (time.perf_counter() - started)


def forget_lines(client):
    """As if all that waits had been embedded."""
    families = ("line", "turns", "taken", "backlog")
    with client.pipeline() as pipe:
        for key in (key for family in families for key in client.keys(f"postroom:{family}*")):
            pipe.delete(key)
        pipe.execute()


def run(folder):
    with Rig(folder / "today") as one, Released(folder) as other:
        today, released = Office(one), Office(other)

        def by_keywords():
            rate = today.drain(3000, until="keywords_owed")
            forget_lines(today.api.journal.client)
            return rate

        def baseline():
            return released.drain(_DRAINED)

        name = "Index drain with vectors, to the first release's"
        compare(name, lambda: today.drain(_DRAINED), baseline, unit="/s", at_least=2)
        compare(
            "Index drain by keywords, to that release's drain", by_keywords, baseline, unit="/s", at_least=20
        )
        _behind_a_backlog(today)


def _behind_a_backlog(office):
    carol = office.api.agent("carol")

    def seconds_until_found():
        time.sleep(0.2)
        word = uuid.uuid4().hex
        sent, acked = carol.send("@me", load.prose(40), f"{load.prose(300)} {word}"), time.perf_counter()
        while sent["id"] not in carol.found(word):
            assert time.perf_counter() < acked + 120
            time.sleep(0.02)
        return time.perf_counter() - acked

    office.flood(20, body=load.prose(256 * 1024))
    office.flood(10_000)
    # The notes begin at once, so the first of them also have the flood's keywords to get past.
    spans = [seconds_until_found() for _ in range(100)]
    assert office.status()["vectors_owed"] > 5000
    name = "A new note found by its words, behind 10,000 messages and twenty of 256 KiB"
    figure(f"{name}, p95", statistics.quantiles(spans, n=20)[-1], "ms", at_most=2)
    figure("The slowest of those 100", max(spans), "ms")
