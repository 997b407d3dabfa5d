"""From a send to an idle Claude Code's next model request. It installs that client, so it runs only when named."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench import report
from tests.clients.model import Say
from tests.clients.stage import Stage
from tests.support.rig import Rig


def run(folder):
    subprocess.run([sys.executable, "-m", "tests.clients.installing"], check=True)
    subprocess.run(
        [sys.executable, "-m", "tests.clients.isolated", sys.executable, "-m", __name__, folder], check=True
    )


def _measure(folder):
    with Rig(folder) as rig:
        api, spans = rig.serve(), []
        stage, peer = Stage("claude", "ada", folder, api), api.register("peer")
        terminal = stage.open()
        for number in range(21):
            stage.until_watched()
            time.sleep(2)
            stage.model.will(Say(f"Woken {number}."))
            started = time.perf_counter()
            sent = peer.send("ada", kind="question")
            spans.append(stage.model.hears(sent["id"]).at - started)
            terminal.shows(f"Woken {number}.")
        stage.close()
    # The first is a warm-up.
    report.figure(
        "Send to an idle Claude Code's model request, p50", statistics.median(spans[1:]), "ms", at_most=1
    )
    report.figure("The slowest of those 20", max(spans[1:]), "ms")


if __name__ == "__main__":
    _measure(Path(sys.argv[1]))
