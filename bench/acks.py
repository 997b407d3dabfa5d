"""What a send costs, with a journal and a producer and no worker."""

import dataclasses
import itertools
import json
import os
import statistics
import sys
import time
from contextlib import contextmanager

from mcp.types import LATEST_PROTOCOL_VERSION

from bench import floor, load, report, routed, wrk
from bench.report import compare, figure
from postroom.core.config.settings import Settings
from tests.support.api import Api
from tests.support.rig import OPERATOR_TOKEN, Process, Rig, free_port
from tests.support.stack import clean_env, eventually


def run(folder):
    with Rig(folder) as rig:
        api = rig.serve(rig.journal("--maxmemory", "2gb"), sends_per_minute=10**9)
        alice, bob, carol = api.agents("alice", "bob", "carol")

        def sends(count):
            return [load.send(alice, bob.name) for _ in range(count)]

        def send_p50():
            return load.p50(api.url, sends(300))

        before, stored = api.journal.client.info("memory")["used_memory"], 4000 * report.ROUNDS
        load.flood(api.url, sends(stored))
        used = api.journal.client.info("memory")["used_memory"] - before
        figure("Journal memory for a message", used / stored, "B", at_most=2400)

        requests = wrk.save(sends(300), folder / "requests")
        ours = wrk.Target(api.url, api.journal, f"{Settings().key_prefix}journal", requests, api.process)
        plain, tuned = start_floor(rig, "plain", requests), start_floor(rig, "tuned", requests)
        rate, p50 = "Sends a second, 16 clients", "Send p50, one client"
        compare(f"{rate}, to the plain floor", ours.rate, plain.rate, unit="/s", at_least=0.8)
        compare(f"{rate}, to the tuned floor", ours.rate, tuned.rate, unit="/s", at_least=0.45)
        compare(f"{p50}, to the plain floor", ours.p50, plain.p50, at_most=1.5, brief=True)
        compare(f"{p50}, to the tuned floor", ours.p50, tuned.p50)
        _report_cpu({"Postroom": ours, "the plain floor": plain, "the tuned floor": tuned})
        with _routed_producer(rig, api) as routed_url:
            by_route = dataclasses.replace(ours, url=routed_url)
            compare(f"{p50}, to the same through its FastAPI route", ours.p50, by_route.p50)
        for version in (LATEST_PROTOCOL_VERSION, "2025-11-25"):
            name = f"`add_message` over MCP {version}, to the HTTP send"
            compare(name, lambda v=version: _mcp_p50(api, alice, bob, v), send_p50, at_most=3)
        compare(
            "Send to its waiter's answer, to the send",
            lambda: _wait_p50(api, alice, carol, waiter=True),
            lambda: _wait_p50(api, alice, bob, waiter=False),
            at_most=2,
        )


def _report_cpu(targets):
    for clients, (name, target) in itertools.product((1, 16), targets.items()):
        parts = zip(("server", "Redis", "script"), target.cpu(clients), strict=True)
        for part, seconds in parts:
            if seconds:
                figure(f"CPU of a send, {name}, clients {clients}: {part}", seconds, "µs")


def start_floor(rig, name, requests):
    redis, port = rig.journal(), free_port()
    command = [sys.executable, "-P", floor.__file__, name, redis.port, port]
    process = rig.own(Process(command, rig.folder, os.environ))
    eventually(lambda: "Uvicorn running" in process.log, 60)
    return wrk.Target(f"http://127.0.0.1:{port}", redis, floor.STREAM, requests, process)


@contextmanager
def _routed_producer(rig, api):
    port = free_port()
    settings = {
        "journal_url": api.journal.url,
        "broker_url": rig.broker.url,
        "operator_token": OPERATOR_TOKEN,
    }
    env = clean_env(**settings, port=port, sends_per_minute=10**9)
    process = rig.own(Process([sys.executable, "-P", routed.__file__], rig.folder, env))
    url = f"http://127.0.0.1:{port}"
    eventually(Api(url, OPERATOR_TOKEN).ready, 60)
    yield url
    process.kill()


def _mcp_p50(api, sender, recipient, version):
    headers = {"Accept": "application/json, text/event-stream", "MCP_Protocol_Version": version}
    params = {"name": "add_message"}
    if version == LATEST_PROTOCOL_VERSION:
        headers |= {"Mcp_Method": "tools/call", "Mcp_Name": "add_message"}
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
    calls = [
        {
            "jsonrpc": "2.0",
            "id": n,
            "method": "tools/call",
            "params": params | {"arguments": load.draft([recipient.name])},
        }
        for n in range(200)
    ]
    before = api.seq()
    seconds = load.p50(
        api.url, [load.request("POST", "/mcp", sender.token, call, **headers) for call in calls]
    )
    assert api.seq() == before + len(calls)
    return seconds


def _wait_p50(api, sender, recipient, *, waiter):
    """Both sides pause before each send, for as long as a waiter needs to be in place."""
    spans, after = [], api.seq()
    with load.Connection(api.url) as sending, load.Connection(api.url) as waiting:
        for _ in range(100):
            asked = load.send(sender, recipient.name)
            if waiter:
                waiting.socket.sendall(load.request("GET", f"/v1/wait?after={after}", recipient.token))
            time.sleep(0.005)
            started = time.perf_counter()
            sending.socket.sendall(asked)
            answer = (waiting if waiter else sending).answer()
            spans.append(time.perf_counter() - started)
            if waiter:
                after = json.loads(sending.answer())["seq"]
                assert json.loads(answer)["next_after"] == after
    return statistics.median(spans)
