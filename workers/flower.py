"""`postroom flower`: Celery's dashboard, behind a login."""

import os
import socket
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from http.client import HTTPConnection, HTTPException

from postroom.core.config.settings import Settings
from postroom.core.pipeline import broker, processes
from postroom.core.pipeline.health import BEAT_SECONDS, Health
from workers.batches import repeating


def main(settings: Settings) -> None:
    # In the environment, the password stays out of the process list.
    os.environ["FLOWER_BASIC_AUTH"] = f"operator:{settings.require('flower_password')}"
    processes.check_broker(settings)
    options = [f"--address={settings.host}", f"--port={settings.flower_port}", "--max_tasks=5000"]
    # Status asks after Flower only under `postroom up`. Elsewhere it need not run.
    with _beating(settings) if settings.supervisor == "up" else nullcontext():
        broker.celery_app(settings).start(["--quiet", "flower", *options, "--purge_offline_workers=300"])


def _beating(settings: Settings) -> AbstractContextManager[None]:
    health, name = Health(settings), f"flower-{os.getpid()}@{socket.gethostname()}"

    def beat_if_it_answers() -> None:
        with (
            closing(HTTPConnection(settings.host, settings.flower_port, timeout=5)) as flower,
            suppress(OSError, HTTPException),
        ):
            flower.request("GET", "/healthcheck")
            flower.getresponse().read()
            health.beat(name, ["flower"])

    return repeating(beat_if_it_answers, 2 * BEAT_SECONDS)


processes.run(main)
