"""The operations of this folder that the producer serves."""

from postroom.core.backup import replay

OPERATIONS = (replay.read_journal,)
