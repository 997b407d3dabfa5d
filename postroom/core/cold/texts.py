"""The texts of old mail. They lie many to a row, since each row needs `engines.padding` for a purge to be sure."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, func, insert, select, update

from postroom.core.cold import position
from postroom.core.database import engines
from postroom.core.database.blocking import Database
from postroom.core.database.tables import messages, texts

# SQLite reads a whole row to give a part of it.
_BLOCK_BYTES = 32768


class Place(NamedTuple):
    block: int | None
    start: int
    size: int


NOWHERE = Place(None, 0, 0)


def store(connection: Connection, by_seq: Mapping[int, bytes]) -> dict[int, Place]:
    """The caller must hold `position.lock`."""
    places: dict[int, Place] = {}
    blocks: list[bytearray] = []
    first = (connection.scalar(select(func.max(texts.c.block))) or 0) + 1 if by_seq else 0
    for seq, text in by_seq.items():
        if not blocks or len(blocks[-1]) + len(text) > _BLOCK_BYTES:
            blocks.append(bytearray())
        places[seq] = Place(first + len(blocks) - 1, len(blocks[-1]), len(text))
        blocks[-1] += text
    padding = engines.padding(connection)
    engines.insert_rows(
        connection, insert(texts), [(block, padding, bytes(data)) for block, data in enumerate(blocks, first)]
    )
    return places


def erase(database: Database, seqs: Collection[int], version: int) -> None:
    """Takes these messages' texts out of the database, and out of SQLite's files. `version` is the journal's."""
    with database.writing() as connection:
        # Another copy of the database may be put back, and must then be cleared too.
        position.check_has(position.lock(connection), version)
        doomed = messages.c.seq.in_(seqs) & messages.c.block.is_not(None)
        by_block = defaultdict(list)
        for place in connection.execute(
            select(messages.c.block, messages.c.start, messages.c.size).where(doomed)
        ):
            by_block[place.block].append(Place(*place))
        for block, places in by_block.items():
            _blank(connection, block, places)
        connection.execute(update(messages).where(doomed).values(NOWHERE._asdict()))
    database.forget_deleted()


def _blank(connection: Connection, block: int, places: list[Place]) -> None:
    row = texts.c.block == block
    data = bytearray(connection.scalar(select(texts.c.data).where(row)) or b"")
    for _, start, size in places:
        data[start : start + size] = bytes(size)
    # The zeros at its end need no room, since `reading.py` fills up a text that is short.
    connection.execute(update(texts).where(row).values(data=bytes(data).rstrip(b"\0")))
