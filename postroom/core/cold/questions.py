"""Answering what a script asks about old mail. `journal/lending.py` takes the answers to it."""

import heapq
import uuid
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from postroom.core.cold import position, rows
from postroom.core.cold.reading import Reader
from postroom.core.database.blocking import Database
from postroom.core.database.tables import events, members, messages, retries
from postroom.core.journal.lending import Loan, Need

_NO_BOUND = 2**62
_in_set = members.c.set == bindparam("set")
_span = select(members.c.score, members.c.seq).where(
    _in_set, members.c.score.between(bindparam("low"), bindparam("high"))
)
_SPAN = {
    True: _span.order_by(members.c.score.desc()).limit(bindparam("most")),
    False: _span.order_by(members.c.score).limit(bindparam("most")),
}
_IDS = select(messages.c.id, messages.c.seq).where(messages.c.id.in_(bindparam("ids", expanding=True)))
_TIME = select(events.c.at).where(events.c.seq == bindparam("seq"))


def serve(database: Database, loan: Loan) -> None:
    """Gives a loan all that it lacks. Raises if the database is down, or is not the one that mail moved to.

    It needs no snapshot. Once the version is read, a later commit can differ only in messages that Redis has at that
    version, and a script ignores those.
    """
    with database.reading() as connection:
        found = position.read(connection)
        position.check_has(found, loan.wanted_version)
        if found.version != loan.version:
            loan.version, loan.base = found.version, found.base
            loan.rows, loan.answers, loan.served, loan.size = {}, {}, set(), 0
        for name, need in loan.needs.items():
            if name not in loan.served:
                reader = Reader(connection, loan, found.through)
                loan.answers |= _ANSWERERS[need["kind"]](connection, reader, need)
                loan.served.add(name)


def _rows(_: Connection, reader: Reader, need: Need) -> dict[str, Any]:
    wanted = need["wanted"]
    for level in sorted({level for _, level in wanted[1:]}, reverse=True):
        reader.offer((seq for seq, its_level in wanted if its_level == level), level)
    reader.require(*wanted[0])
    return {}


def _ids(connection: Connection, reader: Reader, need: Need) -> dict[str, Any]:
    """Each id's seq, or 0."""
    ids: dict[bytes, str] = {}
    for id in need["ids"]:
        with suppress(ValueError):
            if (parsed := uuid.UUID(id.removeprefix("MESSAGE:"))) and id == f"MESSAGE:{parsed}":
                ids[parsed.bytes] = id
    seqs = dict.fromkeys(need["ids"], 0)
    seqs |= {ids[id]: seq for id, seq in connection.execute(_IDS, {"ids": list(ids)})}
    if need["level"]:
        reader.offer(filter(None, seqs.values()), need["level"])
    return seqs


def _members(connection: Connection, reader: Reader, need: Need) -> dict[str, Any]:
    newest_first, most = need.get("newest_first", False), need["most"]
    spans = [
        connection.execute(
            _SPAN[newest_first],
            {"set": rows.set_number(name), "low": low, "high": high or _NO_BOUND, "most": most},
        )
        for name, low, high in need["spans"]
    ]
    merged = heapq.merge(*([(score, seq) for score, seq in span] for span in spans), reverse=newest_first)
    page = list(islice(dict.fromkeys(merged), most))
    if need["level"]:
        reader.offer((seq for _, seq in page), need["level"])
    return {need["name"]: page}


def _size(connection: Connection, _: Reader, need: Need) -> dict[str, Any]:
    some = select(members.c.score).where(_in_set).limit(need["most"]).subquery()
    counting = select(func.count()).select_from(some)
    return {need["name"]: [connection.scalar(counting, {"set": rows.set_number(need["set"])})]}


def _common(connection: Connection, _: Reader, need: Need) -> dict[str, Any]:
    """The members of a set that are also among the newest of some others."""
    common: list[int] = []
    for other, most in need["newest"]:
        newest = select(members.c.score).where(members.c.set == rows.set_number(other))
        newest = newest.order_by(members.c.score.desc()).limit(most).correlate(None)
        both = select(members.c.seq).where(_in_set, members.c.score.in_(newest))
        common += connection.scalars(both, {"set": rows.set_number(need["set"])})
    return {need["name"]: common}


def _time(connection: Connection, _: Reader, need: Need) -> dict[str, Any]:
    """The last of a run of events that is at or before a time, or the seq before its first."""
    run = range(need["first"], need["last"] + 1)
    count = bisect_right(run, need["time"], key=lambda seq: connection.scalar(_TIME, {"seq": seq}) or 0)
    return {need["name"]: [run.start + count - 1]}


def _retry(connection: Connection, _: Reader, need: Need) -> dict[str, Any]:
    alive = (retries.c.name == rows.digest(need["name"])) & (retries.c.expires_at > need["at"])
    return {need["name"]: list(connection.scalars(select(retries.c.value).where(alive)))}


_ANSWERERS: dict[str, Callable[[Connection, Reader, Need], dict[str, Any]]] = {
    "rows": _rows,
    "ids": _ids,
    "members": _members,
    "size": _size,
    "common": _common,
    "time": _time,
    "retry": _retry,
}
