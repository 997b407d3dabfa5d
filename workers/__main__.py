"""`postroom worker QUEUE...`"""

import sys

from postroom.core.config.settings import Settings
from postroom.core.errors import SetupError
from postroom.core.pipeline import processes
from postroom.core.pipeline.queues import QUEUES
from workers.stores import Stores
from workers.worker import Worker


def main(settings: Settings) -> None:
    queues = list(dict.fromkeys(sys.argv[1:]))
    if not queues or not set(queues) <= set(QUEUES):
        raise SetupError(f"Name one or more of these queues: {', '.join(QUEUES)}.")
    if "index" in queues and "search" not in queues and not settings.qdrant_url:
        # Only one process can open an Edge index, so no other could answer searches.
        queues.append("search")
    processes.check_broker(settings)
    Worker(Stores(settings, processes.await_journal(settings)), queues).run()


processes.run(main)
