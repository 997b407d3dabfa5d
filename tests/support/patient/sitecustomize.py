"""On a hook's PYTHONPATH, this keeps a busy machine from running its time out, and lets a test follow a watcher."""

import os
import sys
import time
from pathlib import Path


def follow(folder):
    """Log each long wait, and stop within a burst for as long as the test keeps the gate shut."""
    from postroom.integrations.hooks import watching

    wait = watching.Session.wait

    def followed(session, **query):
        if "timeout" not in query:
            with (folder / "waits").open("a") as file:
                file.write(f"{query['after']}\n")
        while query.get("timeout") and (folder / "gate").exists():
            (folder / "at the gate").touch()
            time.sleep(0.02)
        return wait(session, **query)

    watching.Session.wait, watching._LONGEST_PAUSE_SECONDS = followed, 0.5


if "hook" in sys.orig_argv:
    from postroom.integrations.hooks import news, voice

    voice._DEADLINE_SECONDS = 30
    news._FETCH_SECONDS = float(os.environ.get("FETCH_SECONDS", 30))
    if "WATCHER_FOLDER" in os.environ:
        follow(Path(os.environ["WATCHER_FOLDER"]))
