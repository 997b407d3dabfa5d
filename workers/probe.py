"""A container's health check: `python -P -m workers.probe ROLE`, where ROLE is a queue or `relay`.

It passes while a process on this host beats in that role. An outage of Neo4j or Qdrant does not
fail it, since no restart of the worker would mend that.
"""

import socket
import sys
from typing import Any

from postroom.core.config.settings import Settings
from postroom.core.errors import SetupError
from postroom.core.journal import connections
from postroom.core.pipeline import processes
from postroom.core.pipeline.health import Health, alive_key
from postroom.core.pipeline.queues import QUEUES

_ROLES = (*QUEUES, "relay")


def main(settings: Settings) -> None:
    role, host = " ".join(sys.argv[1:]), socket.gethostname()
    if role not in _ROLES:
        raise SetupError(f"Name one of these roles: {', '.join(_ROLES)}.")
    with connections.translated("broker"):
        alive: Any = Health(settings).client.hkeys(alive_key(settings.key_prefix, role))
    if not any(name.decode().endswith(f"@{host}") for name in alive):
        sys.exit(f"No {role} process on {host} has a heartbeat. Its log says why.")


if __name__ == "__main__":
    processes.run(main)
