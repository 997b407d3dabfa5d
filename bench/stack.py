"""A whole stack: its start, what it costs idle, and how it drains a backlog."""

import statistics
import time

import psutil

from bench import load
from bench.report import compare, figure
from graph import projection
from graph.store import Graph
from postroom.core.config.settings import Settings
from postroom.core.journal.blocking import Journal
from postroom.core.mailbox import stored
from search import chunks
from search.local_embedder import LocalEmbedder
from tests.support.api import Api
from tests.support.neo import Neo
from tests.support.stack import Stack, eventually

OPTIONS = {"sends_per_minute": 0, "sweep_seconds": 0}


def run(folder):
    with Stack(folder, **OPTIONS) as stack:
        api = Api(stack.url, stack.operator_token)
        alice, bob = api.agents("alice", "bob")
        api.settle()
        stack.stop()
        started = time.perf_counter()
        stack.start()
        alice.send(bob)
        figure("From a warm `postroom up` to the first ack", time.perf_counter() - started, "s", at_most=3)
        api.settle()
        _to_the_views(stack, alice, bob)
        api.settle()
        _idle(stack)
        _graph_drain(stack, api, alice, bob)
        _backlog(stack, api, alice, bob)


def _to_the_views(stack, alice, bob):
    spans, journal = {"graph": [], "index": []}, stack.journal()
    for _ in range(40):
        time.sleep(0.1)
        seq, acked = alice.send(**load.draft(bob.name))["seq"], time.perf_counter()
        owed = set(spans)
        while owed and time.perf_counter() < acked + 60:
            time.sleep(0.002)
            for view in [view for view in owed if not journal.sismember(f"postroom:owed:{view}", seq)]:
                spans[view].append(time.perf_counter() - acked)
                owed.remove(view)
    figure("From the ack to the graph, p50", statistics.median(spans["graph"]), "ms")
    figure("From the ack to searchable by its words, p50", statistics.median(spans["index"]), "ms")


def _idle(stack):
    root = psutil.Process(stack.process.pid)
    processes = [
        one for one in (root, *root.children(recursive=True)) if one.status() != psutil.STATUS_ZOMBIE
    ]
    time.sleep(5)
    before = sum(sum(one.cpu_times()[:2]) for one in processes)
    time.sleep(10)
    figure(
        "The idle stack's share of a core",
        (sum(sum(one.cpu_times()[:2]) for one in processes) - before) / 10,
        "%",
    )
    held = sum(one.memory_full_info().pss for one in processes)
    figure("The idle stack's memory (PSS)", held, "MiB", at_most=900 * 2**20)


def _graph_drain(stack, api, alice, bob):
    journal, count = Journal.open(Settings(journal_url=stack.info["journal_url"])), 3000
    with Neo(stack.info) as neo:
        graph = Graph(Settings(**neo.settings))

    def send():
        first = api.seq() + 1
        load.flood(
            api.url,
            [load.send(alice, bob.name, concepts=[f"c{n % 50}"], tickets=[f"#{n}"]) for n in range(count)],
        )
        return range(first, first + count)

    def drained():
        return not journal.client.exists("postroom:owed:graph")

    def through_celery():
        with stack.paused("relay"):
            send()
        started = time.perf_counter()
        eventually(drained, 120)
        return count / (time.perf_counter() - started)

    def straight():
        with stack.paused("relay"):
            messages = stored.load(journal, send(), full=False)
            started = time.perf_counter()
            for start in range(0, count, 200):
                projection.write_messages(graph, messages[start : start + 200])
            seconds = time.perf_counter() - started
            skip(stack, "graph")
        return count / seconds

    with stack.paused("worker-index"), stack.serving_only("graph"):
        compare(
            "Graph drain, to the same batches by the driver",
            through_celery,
            straight,
            unit="/s",
            at_least=0.7,
        )
        skip(stack, "concepts")
    graph.close()


def skip(stack, stage):
    """Tell a stage that it is done with everything so far."""
    with stack.journal().pipeline() as pipe:
        pipe.xgroup_destroy("postroom:journal", stage).xgroup_create("postroom:journal", stage, "$")
        pipe.delete(f"postroom:owed:{stage}").execute()


def _backlog(stack, api, alice, bob):
    """The graph's messages now wait to be embedded."""
    journal, model = stack.journal(), LocalEmbedder(Settings()).model()

    def owed():
        return journal.zcard("postroom:line:vectors")

    def others_caught_up():
        return not any(stage["lag"] for name, stage in api.status()["stages"].items() if name != "index")

    def await_keywords():
        eventually(lambda: not api.status()["stages"]["index"]["keywords_owed"], 180)

    def next_batch():
        before = owed()
        eventually(lambda: owed() < before, 60)
        return owed(), time.perf_counter()

    def draining():
        first, started = next_batch()
        time.sleep(2)
        last, ended = next_batch()
        return (first - last) / (ended - started)

    def bare_loop():
        texts = [(load.prose(40), load.prose(load.BODY_BYTES)) for _ in range(96)]
        with stack.paused("worker-index"):
            started = time.perf_counter()
            for subject, body in texts:
                (span,) = chunks.spans(body)
                model.embed(f"{subject}\n{body[slice(*span)]}")
            return len(texts) / (time.perf_counter() - started)

    def send_p50():
        eventually(others_caught_up, 120)
        return load.p50(api.url, [load.send(alice, bob.name) for _ in range(300)])

    def send_p50_busy():
        await_keywords()
        return send_p50()

    def send_p50_idle():
        with stack.paused("worker-index"):
            return send_p50()

    eventually(others_caught_up, 120)
    await_keywords()
    compare("Index drain, to a bare embedding loop", draining, bare_loop, unit="/s", at_least=0.85)
    compare("Send p50 while 10,000 wait to be embedded, to none", send_p50_busy, send_p50_idle, at_most=1.3)
    assert owed() >= 10_000
