"""The operations of this folder that the producer serves."""

from postroom.core.backup import pieces, replay

OPERATIONS = (replay.read_journal, pieces.read_upload_piece)
