"""Tests that start stacks of their own, need strace or run long. A module may define its own `stack`."""

from tests.support.fixtures import cli, neo, quick, receiver, rig

__all__ = ["cli", "neo", "quick", "receiver", "rig"]
