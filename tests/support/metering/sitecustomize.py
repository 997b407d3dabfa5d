"""On a process's PYTHONPATH, this has its scripts metered. See meter.py."""

from tests.support import meter

meter.patch().start()
