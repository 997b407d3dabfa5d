"""Reading old messages into a loan, as the rows that `lib/loans.lua` takes."""

import uuid
from collections.abc import Iterable, Sequence
from typing import Any

import orjson
from sqlalchemy import Connection, Integer, LargeBinary, bindparam, case, func, select

from postroom.core.cold import rows
from postroom.core.database import failures
from postroom.core.database.tables import events, messages, texts
from postroom.core.journal.lending import Loan

STATE, PREVIEW, WHOLE = 1, 2, 3
# PREVIEW_BYTES in `mailbox/lib/messages.lua`, and room for the character that it may split.
_PREVIEW_BYTES = 2048 + 4
# A loan gets what its script is only likely to read until it has this much, or has doubled.
_LOAN_BYTES = 2**21
_CHUNK = 64

_seqs: Any = bindparam("seqs", expanding=True)
_STATES = select(messages.c.seq, messages.c.state, messages.c.size).where(messages.c.seq.in_(_seqs))
_length = case((messages.c.size < bindparam("most"), messages.c.size), else_=bindparam("most"))
_text = func.substr(texts.c.data, messages.c.start + 1, _length, type_=LargeBinary)
_ENTRIES = (
    select(
        events.c.seq, messages.c.state, messages.c.size, messages.c.id, events.c.event, events.c.sum, _text
    )
    .outerjoin(messages, messages.c.seq == events.c.seq)
    .outerjoin(texts, texts.c.block == messages.c.block)
    .where(events.c.seq.in_(_seqs))
)
_tail_length = bindparam("length", type_=Integer)
_TAIL = (
    select(
        func.substr(
            texts.c.data,
            messages.c.start + messages.c.size - _tail_length + 1,
            _tail_length,
            type_=LargeBinary,
        )
    )
    .join_from(messages, texts, texts.c.block == messages.c.block)
    .where(messages.c.seq == bindparam("seq"))
)


class Reader:
    def __init__(self, connection: Connection, loan: Loan, through: int) -> None:
        self._connection, self._loan, self._through = connection, loan, through
        self._budget = max(_LOAN_BYTES, 2 * loan.size)

    def require(self, seq: int, level: int) -> None:
        self._lend([seq], level, required=True)
        if str(seq) not in self._loan.rows or self._loan.rows[str(seq)]["level"] < level:
            raise failures.down(f"it lacks event {seq}, which was moved to it")

    def offer(self, seqs: Iterable[int], level: int) -> None:
        """Lends the first of these, as many as fit."""
        self._lend(list(dict.fromkeys(seqs)), level, required=False)

    def _lend(self, seqs: list[int], level: int, *, required: bool, depth: int = 0) -> None:
        lent, shown = self._loan.rows, list[int]()
        seqs = [
            seq for seq in seqs if seq <= self._through and lent.get(str(seq), {}).get("level", 0) < level
        ]
        for start in range(0, len(seqs), _CHUNK):
            if required or self._loan.size < self._budget:
                shown += self._read(seqs[start : start + _CHUNK], level, required=required)
        if shown and depth < 2:
            self._lend(list(dict.fromkeys(shown)), level, required=False, depth=depth + 1)

    def _read(self, seqs: Sequence[int], level: int, *, required: bool) -> list[int]:
        """Gives the seqs of the other messages that these show."""
        if level == STATE:
            self._loan.rows |= {str(seq): {"level": STATE, "size": 0, "state_bytes": 0} for seq in seqs}
            for seq, state, size in self._connection.execute(_STATES, {"seqs": seqs}):
                self._keep(seq, _row(STATE, state, size))
            return []
        most = 2**30 if required and level == WHOLE else _PREVIEW_BYTES
        found = {one.seq: one for one in self._connection.execute(_ENTRIES, {"seqs": seqs, "most": most})}
        shown = []
        for one in (found[seq] for seq in seqs if seq in found):
            is_cut = (one.size or 0) > most
            if is_cut and level == WHOLE and self._loan.size < self._budget:
                shown += self._read([one.seq], WHOLE, required=True)
            else:
                shown += self._keep_entry(one, PREVIEW if is_cut else level, most)
        return shown

    def _keep_entry(self, found: Sequence[Any], level: int, most: int) -> list[int]:
        seq, state, size, id, event, checksum, text = found
        row = _row(level if state else WHOLE, state, size)
        row["event"], row["sum"] = event.decode(errors="replace"), checksum
        if row["size"]:
            row["text"] = (text or b"").ljust(min(size, most), b"\0").decode(errors="replace")
        if row["size"] and "listing" in row["fields"]:
            row["listing"] = self._tail(seq, int(row["fields"]["listing"]))
        if state:
            row["id"], row["sets"] = str(uuid.UUID(bytes=id)), rows.sets_of(seq, row)
        self._keep(seq, row)
        return rows.shown_with(row, whole=level == WHOLE) if state else []

    def _tail(self, seq: int, length: int) -> str:
        return (self._connection.scalar(_TAIL, {"seq": seq, "length": length}) or b"").decode(
            errors="replace"
        )

    def _keep(self, seq: int, row: dict[str, Any]) -> None:
        self._loan.rows[str(seq)] = row
        self._loan.size += row["state_bytes"] * (3 if "sets" in row else 1)
        self._loan.size += len(row.get("event", "")) + len(row.get("text", "")) + len(row.get("listing", ""))


def _row(level: int, state: bytes | None, size: int) -> Any:
    if not state:
        return {"level": level, "size": 0, "state_bytes": 0}
    row = orjson.loads(state)
    # A purged text may still be here, if the database was down.
    row["level"], row["size"], row["state_bytes"] = (
        level,
        0 if "purged" in row["fields"] else size,
        len(state),
    )
    return row
