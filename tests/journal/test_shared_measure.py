"""Concurrent sends share a measure of the journal's memory, but only far from its limit."""

import asyncio

import pytest

from postroom.core.config.settings import Settings
from postroom.core.errors import PostroomError
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.mailbox import sending
from postroom.core.mailbox.requests import Draft
from postroom.core.operation import Call
from tests.support.rig import OPERATOR_TOKEN

SENDERS = 16


class Office:
    """Sends from this process, where what is concurrent does not depend on timing."""

    def __init__(self, api):
        self.redis, token = api.journal.client, api.agent().token
        api.process.kill()
        settings = Settings(journal_url=api.journal.url, operator_token=OPERATOR_TOKEN, sends_per_minute=0)
        self.journal = AsyncJournal(
            settings, self.redis.hget("postroom:meta", "id").decode(), lambda *_: None
        )
        self._call = Call(self.journal, self.journal.caller(token))

    async def send(self, body=""):
        return await sending.send(self._call, Draft(to=["@me"], subject="s", body=body))

    async def measures(self, *, senders=SENDERS, each, body=""):
        """How many times Redis was asked for its memory, during so many sends."""

        async def keep_sending():
            for _ in range(each):
                await self.send(body)

        self.redis.config_resetstat()
        await asyncio.gather(*(keep_sending() for _ in range(senders)))
        return self.redis.info("commandstats")["cmdstat_info"]["calls"]

    async def accepted_after_the_limit_falls(self):
        async def send_until_refused():
            with pytest.raises(PostroomError, match="takes no new mail"):
                for _ in range(100):
                    await self.send()

        running = asyncio.gather(*(send_until_refused() for _ in range(SENDERS)))
        for _ in range(3):
            await self.send()
        self.redis.config_set("maxmemory", "100kb")
        before = self.redis.xlen("postroom:journal")
        await running
        return self.redis.xlen("postroom:journal") - before


def test_only_small_concurrent_sends_to_a_roomy_journal_go_unmeasured(quick):
    async def check(office):
        office.redis.config_set("maxmemory", "2gb")
        # The first of them all measure, and some do so again after 256 events.
        assert SENDERS < await office.measures(each=30) < SENDERS * 5
        assert await office.measures(senders=1, each=5) == 5
        assert await office.measures(each=4, body="x" * 20_000) == SENDERS * 4
        office.redis.config_set("maxmemory", "250mb")
        assert await office.measures(each=4) == SENDERS * 4
        office.redis.config_set("maxmemory", "2gb")
        assert await office.accepted_after_the_limit_falls() <= SENDERS * 2
        await office.journal.close()

    asyncio.run(check(Office(quick)))
