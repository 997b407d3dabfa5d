"""Reads at 100,000 stored messages, beside a second stack with 10,000."""

import json
import os
import random
import shutil
import signal
import statistics
from contextlib import ExitStack

import numpy as np

from bench import load
from bench.report import compare, figure
from bench.stack import OPTIONS, skip
from postroom.core.config.settings import Settings
from postroom.core.journal.blocking import Journal
from postroom.core.mailbox import stored
from postroom.core.model.access import Scope
from search import filters, keywords
from search.documents import Query
from search.edge import EdgeStore
from search.index import Index
from search.local_embedder import LocalEmbedder
from tests.support.api import Api
from tests.support.stack import Stack, alive, eventually
from workers.index_view import document

_AGENTS = 20
_random = random.Random(1)


class Office:
    """A stack in which 20 agents write to each other, so that each may read a tenth of the mail."""

    def __init__(self, stack, count):
        self.stack, self.api = stack, Api(stack.url, stack.operator_token)
        self.agents = [self.api.register(f"agent-{n}") for n in range(_AGENTS)]
        self.reader = self.agents[0]
        self.api.settle()
        # With its supervisor paused, the index worker stays dead and its folder is free.
        stack.process.send_signal(signal.SIGSTOP)
        os.kill(pid := stack.pid("worker-index"), signal.SIGKILL)
        eventually(lambda: not alive(pid))
        load.flood(stack.url, [self.send(n) for n in range(count)])
        self.sample = [message["id"] for message in self.reader.page(limit=50)["messages"]]

    def send(self, number):
        sender, recipient = _random.sample(self.agents, 2)
        return load.send(sender, recipient.name, concepts=["status"], tickets=[f"#{number // 40 + 1}"])

    def caught_up(self):
        return not any(stage["lag"] for name, stage in self.api.status()["stages"].items() if name != "index")

    def p50(self, method, paths, body=None):
        return load.p50(
            self.stack.url, [load.request(method, path, self.reader.token, body) for path in paths]
        )


class Synthetic(LocalEmbedder):
    """Random dense vectors, kept for the exact search that recall is measured against. Keywords stay real."""

    def __init__(self, settings):
        super().__init__(settings)
        self.made, self._numbers = [], np.random.default_rng(1)

    def embed_mail(self, texts):
        for _ in texts:
            vector = self._numbers.standard_normal(self.model().dimension, dtype=np.float32)
            self.made.append(vector / np.linalg.norm(vector))
        return [vector.tolist() for vector in self.made[len(self.made) - len(texts) :]]


def run(folder):
    with ExitStack() as held:
        small, large = (
            Office(held.enter_context(Stack(folder / str(count), **OPTIONS)), count)
            for count in (10_000, 100_000)
        )
        for office in (small, large):
            held.callback(office.stack.process.send_signal, signal.SIGCONT)
        vectors, readable = fill_index(large)
        eventually(lambda: small.caught_up() and large.caught_up(), 900)
        for name, measure in (
            ("Inbox page", lambda office: office.p50("GET", ["/v1/messages"] * 100)),
            ("Attach", lambda office: office.p50("POST", ["/v1/attach"] * 100, {})),
            (
                "Context",
                lambda office: office.p50("GET", [f"/v1/messages/{id_}/context" for id_ in office.sample]),
            ),
        ):
            compare(
                f"{name} at 100,000, to 10,000",
                lambda m=measure: m(large),
                lambda m=measure: m(small),
                at_most=1.3,
                brief=True,
            )
        _weigh_views(small, large)
        small.stack.process.send_signal(signal.SIGCONT)
        small.stack.stop()
        _search(large, folder / "copy", vectors, readable)


def _weigh_views(small, large):
    """Only the large stack has an index, and the small one's graph stands for what Neo4j takes anyway."""

    def disk(office, *folder):
        return sum(path.stat().st_blocks * 512 for path in office.stack.home.joinpath(*folder).rglob("*"))

    graph = [disk(office, "neo4j", "data", "databases") for office in (large, small)]
    figure("The graph's bytes on disk for a message", (graph[0] - graph[1]) / 90_000, "B")
    figure("The index's bytes on disk for a message", disk(large, "index") / 100_000, "B")


def fill_index(office):
    journal, settings = Journal.open(Settings(journal_url=office.stack.info["journal_url"])), Settings()
    embedder, readable = Synthetic(settings), {}
    index = Index(EdgeStore(office.stack.home / "index", embedder.key), embedder)
    for start in range(1, office.api.seq() + 1, 1000):
        messages = stored.load(journal, range(start, start + 1000), full=True)
        first = len(embedder.made)
        index.write(documents := [document(message) for message in messages])
        index.embed(documents, len(documents))
        assert len(embedder.made) == first + len(messages)
        readable |= {
            m.seq: first + n for n, m in enumerate(messages) if office.reader.name in (m.sender, *m.states)
        }
    index.close()
    skip(office.stack, "index")
    return np.array(embedder.made), readable


def _search(office, copy, vectors, readable):
    stack, settings, reader = office.stack, Settings(), office.reader
    shutil.copytree(stack.home / "index", copy)
    stack.process.send_signal(signal.SIGCONT)
    embedder = LocalEmbedder(settings)
    store, model = EdgeStore(copy, embedder.key), embedder.model()
    scope, queries = Scope(reader.name, (reader.name,)), [load.prose(60) for _ in range(20)]
    where, corpus = filters.wanted(Query("", scope, 10), except_seqs=[]), filters.readable(scope)

    def bare(number):
        store.nearest(model.embed(queries[number]).tolist(), where, corpus, 50)
        store.nearest(keywords.of_query(queries[number]), where, corpus, 50)

    def search_p50():
        with load.Connection(stack.url) as connection:
            asked = [load.request("POST", "/v1/search", reader.token, {"query": query}) for query in queries]
            assert len(json.loads(connection.call(asked[0]))["hits"]) == 10
            return load.median_seconds(lambda number: connection.call(asked[number]), len(asked))

    def recall(query):
        vector, seqs = model.embed(query), np.array(list(readable))
        exact = set(seqs[np.argsort(vectors[list(readable.values())] @ vector)[-10:]])
        return (
            len(
                exact
                & {point.payload["seq"] for _, point in store.nearest(vector.tolist(), where, corpus, 10)}
            )
            / 10
        )

    def without_backlog():
        with stack.paused("relay"):
            eventually(lambda: not stack.journal().zcard("postroom:running:index"), 60)
            return search_p50()

    def with_backlog():
        eventually(lambda: stack.journal().hlen("postroom:taken:vectors"), 60)
        return search_p50()

    figure(
        "Recall@10 under the scope filter at 100,000",
        statistics.mean(map(recall, queries)),
        "",
        at_least=0.98,
    )
    office.api.settle()
    name = "Search p50 at 100,000, to a bare embedding and query"
    compare(name, search_p50, lambda: load.median_seconds(bare, len(queries)), at_most=3)
    load.flood(stack.url, [office.send(n) for n in range(4000)])
    eventually(
        lambda: office.caught_up() and not office.api.status()["stages"]["index"]["keywords_owed"], 120
    )
    compare("Search p50 during a backlog, to idle", with_backlog, without_backlog, at_most=2)
    store.close()
