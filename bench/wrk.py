"""Sends driven by wrk. A client in Python would add its own time to both sides, and so flatter a ratio."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support import programs
from tests.support.rig import Redis


@dataclass(frozen=True)
class Target:
    """A server that adds one entry to a stream of its Redis for each request in the file `requests`."""

    url: str
    redis: Redis
    stream: str
    requests: Path

    def rate(self):
        outcome = self.drive(clients=16, seconds=2)
        return outcome["answers"] / outcome["microseconds"] * 1e6

    def p50(self):
        return self.drive(clients=1, seconds=1)["p50"] / 1e6

    def drive(self, *, clients, seconds):
        """What wrk.lua prints. Every answer must be a success, with its entry in the stream."""
        before = self.redis.client.xlen(self.stream)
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
            [programs.wrk(), *options, self.url, "--", self.requests], text=True
        )
        outcome = json.loads(printed.splitlines()[-1])
        assert not outcome["failures"], printed
        assert 0 < outcome["answers"] <= self.redis.client.xlen(self.stream) - before, printed
        return outcome


def save(requests, file):
    file.write_bytes(b"\0".join(requests))
    return file
