"""`postroom flower`: Celery's dashboard, behind a login."""

import os

from postroom.core.config.settings import Settings
from postroom.core.pipeline import broker, processes


def main(settings: Settings) -> None:
    # In the environment, the password stays out of the process list.
    os.environ["FLOWER_BASIC_AUTH"] = f"operator:{settings.require('flower_password')}"
    processes.check_broker(settings)
    options = [f"--address={settings.host}", f"--port={settings.flower_port}", "--max_tasks=5000"]
    broker.celery_app(settings).start(["--quiet", "flower", *options, "--purge_offline_workers=300"])


processes.run(main)
