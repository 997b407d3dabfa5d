"""On the PYTHONPATH of `postroom up`, this gives its Redis servers, and nothing else, the run's clock.

It also shortens the supervisor's waits between restarts, and lets the run hold a move at each step.
"""

import json
import os
import sys

if "up" in sys.orig_argv:
    from postroom.stack import children, redis_servers

    redis_servers._LOCALE.update(json.loads(os.environ["CLOCK_ENVIRONMENT"]))
    children._DELAYS_SECONDS = (0, 0.5)

if "upkeep" in sys.orig_argv:
    import move_gates

    move_gates.install(os.environ["MOVE_GATES"])
