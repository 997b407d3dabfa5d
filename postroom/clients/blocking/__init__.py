"""Generated from ../asynchronous/__init__.py by `make generate`: edit that file."""

from postroom.clients.blocking.agent import Client
from postroom.clients.blocking.operator import Operator

__all__ = ["Client", "Operator"]
