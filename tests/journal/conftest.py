"""What the journal keeps, refuses and survives. These tests break a Redis and a producer of their own."""

from tests.support.fixtures import postgres, quick, receiver, rig

__all__ = ["postgres", "quick", "receiver", "rig"]
