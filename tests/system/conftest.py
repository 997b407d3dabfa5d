"""Tests that start stacks of their own, need strace or run long. A module may define its own `stack`."""

from tests.support.fixtures import cli, neo, postgres, quick, receiver, rig

__all__ = ["cli", "neo", "postgres", "quick", "receiver", "rig"]
