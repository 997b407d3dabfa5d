"""Runs in the moving worker, and makes it wait at each step of one move. `tests/chaos/moves.py` is the other side.

The file `aim` in the folder asks for that. At each step the worker writes a file of that step's name, and waits until
it is deleted. The worker does nothing else differently.
"""

import json
import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from postroom.core.cold import writing
from postroom.core.cold.moving import Mover


def install(folder):
    write, evict, aim = writing.write, Mover.evict, Path(folder, "aim")
    caught = None

    def wait_at(step):
        if caught:
            (new := aim.with_name("new")).write_text(json.dumps(caught))
            gate = new.rename(aim.with_name(step))
            while gate.exists():
                time.sleep(0.01)

    def gated_write(connection, page, found):
        nonlocal caught
        caught = None
        with suppress(FileNotFoundError):
            if page.messages and aim.exists():
                aim.unlink()
                caught = {
                    "pid": os.getpid(),
                    "thread": threading.get_native_id(),
                    "database": found.version,
                    "journal": page.chosen["version"],
                    "seqs": [message.seq for message in page.messages],
                }
        wait_at("chosen")
        version = write(connection, page, found)
        wait_at("written")
        return version

    def gated_evict(mover, page, version):
        wait_at("committed")
        evict(mover, page, version)
        wait_at("evicted")

    writing.write, Mover.evict = gated_write, gated_evict
