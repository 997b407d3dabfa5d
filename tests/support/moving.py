"""A producer whose old mail the test moves itself, and a check that the two stores add up."""

from collections import defaultdict

from sqlalchemy import select

from postroom.core.cold import rows
from postroom.core.database import tables
from tests.support.api import Api
from tests.support.cli import Cli
from tests.support.replays import live_state
from tests.support.timed import Timed

# The sorted sets that a message leaves with.
_LISTS = [
    "messages",
    "outbox",
    "inbox",
    "pair",
    "important",
    "thread",
    "replies",
    "followups",
    "dependents",
    "tasks",
]
_SUMMED = ["messages", "outbox", "inbox", "pair", "important", "tasks"]


class Moving(Timed):
    def move(self):
        """Move all that may leave, as when the journal is nearly full. Gives the seqs of the messages that stay."""
        while self.stores.mover.step(everything=True):
            pass
        return self.in_redis()

    def in_redis(self):
        return [int(seq) for seq in self.redis.zrange("postroom:messages", 0, -1)]

    def twin(self, rig):
        """A producer on a restore of this journal, from which no mail has moved."""
        journal = rig.journal()
        export = Cli(url=self.url, operator_token=self.operator.token).ok("export")
        Cli(journal_url=journal.url, database_url=journal.database_url).ok(
            "restore", "-", stdin=export.encode()
        )
        return rig.serve(journal, sends_per_minute=0)


def as_in(api: Api, agent):
    """The same agent, calling another producer."""
    return type(agent)(api, agent.token, agent.name)


def assert_stores_add_up(moved, twin):
    """Each sorted set of the twin has just what Redis and the database have between them, and the counts agree."""
    whole, hot = _sets(twin.journal.client), _sets(moved.redis)
    in_redis, cold = set(moved.in_redis()), defaultdict(dict)
    with moved.stores.database.reading() as connection:
        for number, score, seq in connection.execute(select(tables.members)):
            if seq not in in_redis:
                cold[number][seq] = score
    counts = {
        key.decode().removeprefix("postroom:"): part
        for key, part in moved.redis.hgetall("postroom:cold").items()
    }
    for name in whole.keys() | hot.keys():
        old = cold.pop(rows.set_number(name), {})
        assert not old.keys() & hot.get(name, {}).keys(), name
        assert old | hot.get(name, {}) == whole.get(name), name
        if name.partition(":")[0] in _SUMMED:
            count, high, split, below = map(int, counts.pop(name, b"0 0 0 0").split())
            assert (count, below) == (len(old), sum(score <= split for score in old.values())), name
            assert high >= max(old.values(), default=0), name
    assert not cold
    assert not counts


def _sets(client):
    named = {key.decode().removeprefix("postroom:"): value for key, value in live_state(client).items()}
    return {
        name: {int(seq): int(score) for seq, score in members}
        for name, members in named.items()
        if name.partition(":")[0] in _LISTS
    }


def steady(answer):
    """An answer without what depends on the clock, on a session's id or on the views."""
    if isinstance(answer, dict):
        passing = ("age_seconds", "stages", "session", "notice", "presence")
        return {name: steady(value) for name, value in answer.items() if name not in passing}
    return [steady(one) for one in answer] if isinstance(answer, list) else answer


def pages(agent, **filters):
    found = [agent.page(**filters)]
    while cursor := found[-1]["next_cursor"]:
        found.append(agent.page(**filters, cursor=cursor))
    return steady(found)
