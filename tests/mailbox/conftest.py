"""The mailbox's rules, through the HTTP API. These tests need at most Redis and a producer."""

from tests.support.fixtures import api, postgres, quick, rig
from tests.support.timed import timed

__all__ = ["api", "postgres", "quick", "rig", "timed"]
