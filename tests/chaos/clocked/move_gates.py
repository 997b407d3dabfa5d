"""Runs in the moving worker, and makes it wait at each step of one move. `tests/chaos/moves.py` is the other side.

The link `aim` asks for that, and leads to a folder. At each step the worker writes a file of that step's name there,
and waits until it is gone. Once the folder is gone, it waits no more. The worker does nothing else differently.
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
    caught = gates = None

    def wait_at(step):
        if not caught:
            return
        with suppress(FileNotFoundError):
            (new := gates / "new").write_text(json.dumps(caught))
            gate = new.rename(gates / step)
            while gate.exists():
                time.sleep(0.01)

    def gated_write(connection, page, found):
        nonlocal caught, gates
        caught = None
        with suppress(FileNotFoundError):
            if page.messages:
                gates = aim.readlink()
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
