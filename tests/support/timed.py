"""Deadlines that a test brings about itself, and a producer with no workers to do so."""

import pytest

from postroom.core.pipeline.scripts import run_deadlines
from postroom.core.work.scripts import keep_serving
from tests.support.api import Api
from tests.support.by_hand import stores_of
from tests.support.cli import Cli
from tests.support.replays import live_state
from tests.support.rig import Rig

LATER = "2999-01-01T00:00:00Z"
_HOUR_MS = 3_600_000


class Deadlines:
    def __init__(self, redis, scripts):
        self.redis, self._scripts = redis, scripts

    def now_ms(self):
        seconds, microseconds = self.redis.time()
        return seconds * 1000 + microseconds // 1000

    def run_deadlines(self):
        self._scripts.run(run_deadlines())

    def fall_due(self, kind, message):
        """Run this deadline now. False if the message has none."""
        found = self.redis.zadd("postroom:deadlines", {f"{kind}:{message['seq']}": 1}, xx=True, ch=True)
        self.run_deadlines()
        return bool(found)

    def fall_silent(self, holder, task):
        """As if hours had passed since the holder's last call or heartbeat."""
        then = self.now_ms() - 3 * _HOUR_MS
        self.redis.zadd("postroom:renewed", {task["seq"]: then}, xx=True)
        _, seen_seq, *_ = self.redis.hget("postroom:seen", holder.name).split(b":")
        self.redis.hset("postroom:seen", holder.name, b"%d:%b" % (then, seen_seq))

    def check_lease(self, task):
        """Look at a claim's lease, after hours with no outage."""
        self._scripts.run(keep_serving(after_failure=False))
        self.redis.hset(
            "postroom:serving", mapping=dict.fromkeys(("since", "resumed"), self.now_ms() - 4 * _HOUR_MS)
        )
        return self.fall_due("lapse", task)

    def lapse(self, holder, task):
        self.fall_silent(holder, task)
        assert self.check_lease(task)


class Timed(Api, Deadlines):
    def __init__(self, rig, journal=None, **settings):
        served = rig.serve(journal, **{"sends_per_minute": 0} | settings)
        self.journal, self.process, self.database_url = served.journal, served.process, served.database_url
        self.stores = stores_of(rig, self.journal, database_url=self.database_url or None)
        Api.__init__(self, served.url, served.operator.token)
        Deadlines.__init__(self, served.journal.client, self.stores.journal)


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    """Afterwards, all that the module's tests did must come back from an export."""
    with Rig(tmp_path_factory.mktemp("timed")) as rig:
        api = Timed(rig)
        yield api
        restored = rig.journal()
        Cli(url=api.url, operator_token=api.operator.token).ok("export", rig.folder / "mail")
        Cli(journal_url=restored.url, database_url=restored.database_url).ok("restore", rig.folder / "mail")
        assert live_state(restored.client) == live_state(api.redis)
        assert restored.client.hget("postroom:meta", "endings") == api.redis.hget("postroom:meta", "endings")
