"""On the PYTHONPATH of `postroom up`, this gives its Redis servers, and nothing else, the run's clock."""

import json
import os
import sys

if "up" in sys.orig_argv:
    from postroom.stack import redis_servers

    redis_servers._LOCALE.update(json.loads(os.environ["CLOCK_ENVIRONMENT"]))
