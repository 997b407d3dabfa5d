"""Sends driven by wrk. A client in Python would add its own time to both sides, and so flatter a ratio."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support import programs
from tests.support.rig import Process, Redis

# In a request, this becomes text of the same length that no other request has.
UNIQUE = "~" * 16


@dataclass(frozen=True)
class Target:
    """A server that adds one entry to a stream of its Redis for each request in the file `requests`."""

    url: str
    redis: Redis
    stream: str
    requests: Path
    server: Process

    def rate(self):
        outcome = self.drive(clients=16, seconds=2)
        return outcome["answers"] / outcome["microseconds"] * 1e6

    def p50(self):
        return self.drive(clients=1, seconds=1)["p50"] / 1e6

    def cpu(self, clients):
        """The seconds that one send takes of the server, of Redis, and of Redis's scripts."""
        before = self._spent()
        answers = self.drive(clients=clients, seconds=3)["answers"]
        return [(now - then) / answers for now, then in zip(self._spent(), before, strict=True)]

    def _spent(self):
        times = [sum(psutil.Process(one.popen.pid).cpu_times()[:2]) for one in (self.server, self.redis)]
        scripts = self.redis.client.info("commandstats").get("cmdstat_evalsha", {})
        return [*times, scripts.get("usec", 0) / 1e6]

    def drive(self, *, clients, seconds, may_refuse=False):
        """What wrk.lua prints. Every success must have its entry in the stream."""
        before = self._entries()
        options = [
            "-t1",
            f"-c{clients}",
            f"-d{seconds}",
            "--timeout",
            "60",
            "-s",
            Path(__file__).with_suffix(".lua"),
        ]
        printed = subprocess.check_output(
            [programs.wrk(), *options, self.url, "--", self.requests, os.urandom(4).hex()], text=True
        )
        outcome = json.loads(printed.splitlines()[-1])
        assert outcome["failures"] == outcome["refusals"] * may_refuse, printed
        assert 0 < outcome["answers"] - outcome["refusals"] <= self._entries() - before, printed
        return outcome

    def _entries(self):
        """All that were ever added, since old ones may have left."""
        client = self.redis.client
        return client.xinfo_stream(self.stream)["entries-added"] if client.exists(self.stream) else 0


def save(requests, file):
    file.write_bytes(b"\0".join(requests))
    return file
