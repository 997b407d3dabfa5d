"""A producer with no workers, whose deadlines a test brings about itself."""

import pytest

from postroom.core.pipeline.scripts import run_deadlines
from postroom.core.work.scripts import keep_serving
from tests.support.api import Api
from tests.support.by_hand import stores_of
from tests.support.cli import Cli
from tests.support.replays import live_state
from tests.support.rig import Rig

LATER = "2999-01-01T00:00:00Z"


class Timed(Api):
    def __init__(self, rig):
        served = rig.serve(sends_per_minute=0)
        super().__init__(served.url, served.operator.token)
        self.journal, self.process, self.redis = served.journal, served.process, served.journal.client
        self._scripts = stores_of(rig, self.journal).journal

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
        """As if an hour had passed since the holder's last call or heartbeat."""
        then = self.now_ms() - 3_600_000
        self.redis.zadd("postroom:renewed", {task["seq"]: then}, xx=True)
        _, seen_seq, *_ = self.redis.hget("postroom:seen", holder.name).split(b":")
        self.redis.hset("postroom:seen", holder.name, b"%d:%b" % (then, seen_seq))

    def check_lease(self, task):
        """Look at a claim's lease, after hours with no outage."""
        self._scripts.run(keep_serving(after_failure=False))
        self.redis.hset(
            "postroom:serving", mapping=dict.fromkeys(("since", "resumed"), self.now_ms() - 7_200_000)
        )
        return self.fall_due("lapse", task)

    def lapse(self, holder, task):
        self.fall_silent(holder, task)
        assert self.check_lease(task)


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    """Afterwards, all that the module's tests did must come back from an export."""
    with Rig(tmp_path_factory.mktemp("timed")) as rig:
        api = Timed(rig)
        yield api
        restored = rig.journal()
        Cli(url=api.url, operator_token=api.operator.token).ok("export", rig.folder / "mail")
        Cli(journal_url=restored.url).ok("restore", rig.folder / "mail")
        assert live_state(restored.client) == live_state(api.redis)
        assert restored.client.hget("postroom:meta", "endings") == api.redis.hget("postroom:meta", "endings")
