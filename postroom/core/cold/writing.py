"""Writing a page of old mail to the database. A page that is written twice is none the worse for it."""

import orjson
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from postroom.core.cold import rows, texts
from postroom.core.cold.page import Page
from postroom.core.cold.position import Position
from postroom.core.database import engines
from postroom.core.database.tables import events, members, messages, moves, retries

_A_MEMBER = delete(members).where(members.c.set == bindparam("of"), members.c.score == bindparam("at"))
_DAY_MS = 86_400_000


def write(connection: Connection, page: Page, found: Position) -> int:
    """Gives the database's new version. `found` is what `position.lock` gave."""
    new_events = [event for event in page.events if event[0] > found.through]
    engines.insert_rows(connection, insert(events), new_events)
    _write_messages(connection, page, found.through)
    _write_retries(connection, page)
    through, _, _, checksum = new_events[-1] if new_events else (found.through, 0, b"", found.sum)
    moved = Position(found.version + 1, page.chosen["version"], through, checksum)
    connection.execute(update(moves).values(moved._asdict()))
    return moved.version


def _write_messages(connection: Connection, page: Page, through: int) -> None:
    places = _forget_earlier(connection, [one.seq for one in page.messages if one.seq <= through])
    # A text never changes, so it stays where it was first put. Only `texts.erase` takes it away.
    places |= texts.store(
        connection, {one.seq: one.text for one in page.messages if one.text and one.seq not in places}
    )
    engines.insert_rows(
        connection,
        insert(messages),
        [
            (one.seq, one.id_bytes, *places.get(one.seq, texts.NOWHERE), orjson.dumps(one.state))
            for one in page.messages
        ],
    )
    numbers = {name: rows.set_number(name) for name in {name for one in page.messages for name in one.sets}}
    listed = [(numbers[name], score, one.seq) for one in page.messages for name, score in one.sets.items()]
    engines.insert_rows(connection, insert(members), sorted(listed))


def _forget_earlier(connection: Connection, seqs: list[int]) -> dict[int, texts.Place]:
    """Deletes the rows of those messages that were here before. Gives where their texts are."""
    places, listed = {}, []
    earlier = select(messages.c.seq, messages.c.state, messages.c.block, messages.c.start, messages.c.size)
    for seq, state, *place in connection.execute(earlier.where(messages.c.seq.in_(seqs))) if seqs else ():
        places[seq] = texts.Place(*place)
        sets = rows.sets_of(seq, orjson.loads(state))
        listed += [{"of": rows.set_number(name), "at": score} for name, score in sets.items()]
    if places:
        connection.execute(_A_MEMBER, listed)
        connection.execute(delete(messages).where(messages.c.seq.in_(places)))
    return places


def _write_retries(connection: Connection, page: Page) -> None:
    keys = {rows.digest(name): (value, expires_at) for name, value, expires_at in page.chosen["retries"]}
    if not keys:
        return
    # A key lives for a day, so this is the time at which one of these was made, by the clock of the journal.
    long_gone = retries.c.expires_at < min(expires_at for _, expires_at in keys.values()) - _DAY_MS
    some = select(retries.c.name).where(long_gone).limit(2 * len(keys)).correlate(None)
    connection.execute(delete(retries).where(retries.c.name.in_(some)))
    engines.insert_rows(
        connection, engines.replacing(connection, retries), [(name, *rest) for name, rest in keys.items()]
    )
