"""Years of mail through a small journal, with a producer and an `upkeep` worker. The views have no worker."""

import os
import random
import statistics
import time

from bench import load, wrk
from bench.report import compare, compare_once, figure
from postroom.core.cold.scripts import find_due
from tests.support.attachments import sql
from tests.support.by_hand import stores_of
from tests.support.postgres import Postgres
from tests.support.rig import Rig
from tests.support.stack import eventually

MESSAGES = int(os.environ.get("BENCH_MESSAGES", 2_000_000))
_AGENTS, _FEW, _ROUND_SECONDS = 20, 20_000, 10


class Office:
    def __init__(self, rig, memory, *, moves, **settings):
        self.redis = rig.journal("--maxmemory", memory)
        self.api = rig.serve(self.redis, sends_per_minute=0, **settings)
        if moves:
            rig.postroom("worker", "upkeep", journal=self.redis, **settings)
        self._journal = stores_of(rig, self.redis).journal
        self.agents = [self.api.register(f"agent{number}") for number in range(_AGENTS)]
        sends = [self.send(number, idempotency_key=wrk.UNIQUE) for number in range(_AGENTS * (_AGENTS - 1))]
        requests = wrk.save(sends, self.redis.folder / "requests")
        self._target = wrk.Target(self.api.url, self.redis, "postroom:journal", requests, self.api.process)
        self.refused = 0

    def send(self, number, **fields):
        sender, onward = number % _AGENTS, 1 + number // _AGENTS % (_AGENTS - 1)
        return load.send(self.agents[sender], self.agents[(sender + onward) % _AGENTS].name, **fields)

    def meta(self, name):
        return int(self.redis.client.hget("postroom:meta", name) or 0)

    def flood(self, seconds):
        self.refused += self._target.drive(clients=16, seconds=seconds, may_refuse=True)["refusals"]

    def rate(self, *, moves=True):
        """The time runs on until the move has caught up."""
        started, before = time.monotonic(), self.meta("seq")
        self.flood(_ROUND_SECONDS)
        look = find_due(age_ms=0, everything=False, restoring=None)
        eventually(lambda: not (moves and self._journal.run(look)["due"]), 120)
        return (self.meta("seq") - before) / (time.monotonic() - started)

    def fill(self, count):
        while self.meta("seq") < count:
            self.flood(_ROUND_SECONDS if count - self.meta("seq") > 50_000 else 1)

    def memory_and_restart(self):
        """The means of five looks, since the move makes one swing, and rewrites of the file the other."""
        memory, seconds = [], []
        for _ in range(5):
            self.flood(4)
            memory.append(self.redis.client.info("memory")["used_memory"])
            self.redis.kill()
            started = time.monotonic()
            self.redis.start()
            seconds.append(time.monotonic() - started)
            eventually(self.api.ready)
            # The worker rests for a second after a failure.
            time.sleep(1.5)
        return statistics.mean(memory), statistics.mean(seconds)

    def send_p50(self):
        return load.p50(
            self.api.url, [self.send(n, idempotency_key=os.urandom(16).hex()) for n in range(100)]
        )

    def places(self, *, old):
        """Seqs to read at or from, where a page of 50 lies wholly in one store."""
        low, high = (5000, self.meta("cold")) if old else (self.meta("seq") - 10_000, self.meta("seq"))
        return [random.randrange(low, high) for _ in range(50)]

    def page_p50(self, *, old=False):
        paths = [f"/v1/messages?cursor={seq}" for seq in self.places(old=old)]
        return load.p50(self.api.url, [load.request("GET", path, self.agents[0].token) for path in paths])

    def get_p50(self, *, old):
        reader = self.agents[0]
        found = [reader.page(cursor=seq, limit=1)["messages"][0]["id"] for seq in self.places(old=old)]
        return load.p50(
            self.api.url, [load.request("GET", f"/v1/messages/{id}", reader.token) for id in found]
        )


def run(folder):
    with Rig(folder) as rig:
        office, unmoved = Office(rig, "256mb", moves=True), Office(rig, "4gb", moves=False)
        office.fill(MESSAGES // 4)
        early = office.memory_and_restart()
        office.fill(MESSAGES - 300_000)
        _compare_rates("SQLite", office, unmoved)
        office.fill(MESSAGES)
        late = office.memory_and_restart()
        figure(f"Sends refused, of {office.meta('seq'):,}", office.refused, "#", at_most=0)
        at = f"at {MESSAGES:,}, to {MESSAGES // 4:,}"
        compare_once(f"Redis's memory {at}", late[0], early[0], "MiB", at_most=1.1)
        compare_once(f"Redis's restart {at}", late[1], early[1], "s", at_most=1.3)

        few = Office(rig, "256mb", moves=True)
        few.fill(_FEW)
        at = f"at {MESSAGES:,}, to {_FEW:,}"
        compare(f"A page of recent mail {at}", office.page_p50, few.page_p50, at_most=1.3, brief=True)
        compare(f"Send p50 {at}", office.send_p50, few.send_p50, at_most=1.3, brief=True)
        _compare_reads("SQLite", office)
        _weigh("SQLite", office, "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()")

    with Rig(folder) as rig, Postgres() as server:
        office = Office(rig, "256mb", moves=True, database_url=server.new_database())
        office.fill(MESSAGES // 10)
        _compare_rates("PostgreSQL", office, Office(rig, "4gb", moves=False))
        figure(f"Sends refused, of {office.meta('seq'):,}, PostgreSQL", office.refused, "#", at_most=0)
        _compare_reads("PostgreSQL", office)
        _weigh("PostgreSQL", office, "SELECT pg_database_size(current_database())")


def _compare_rates(kind, office, unmoved):
    name = f"Sends a second while mail moves to {kind}, to none moving"
    compare(name, office.rate, lambda: unmoved.rate(moves=False), unit="/s", at_least=0.5)


def _compare_reads(kind, office):
    for name, read in (("A get", office.get_p50), ("A page", office.page_p50)):
        compare(
            f"{name} of old mail in {kind}, to recent mail",
            lambda read=read: read(old=True),
            lambda read=read: read(old=False),
            at_most=3,
            brief=True,
        )


def _weigh(kind, office, size):
    [(count,)], [(size,)] = (
        sql(office.api.database_url, one) for one in ("SELECT count(*) FROM messages", size)
    )
    figure(f"{kind}'s bytes for a message", size / count, "B")
