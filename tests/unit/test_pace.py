import asyncio
import time

from postroom.core.attachments.scripts import record_upload
from postroom.core.mailbox.scripts import send_message
from producer.pace import Pace


def seconds_for_two_transfers(pace, change):
    """Each is of 1,000 bytes, and a change comes with every part."""

    async def parts():
        for _ in range(10):
            pace.note_change(change)
            yield bytes(100)

    async def transfer():
        assert b"".join([part async for part in pace.paced(parts())]) == bytes(1000)

    async def both():
        await asyncio.wait_for(asyncio.gather(transfer(), transfer()), 30)

    started = time.monotonic()
    asyncio.run(both())
    return time.monotonic() - started


def test_transfers_share_one_rate_only_while_mail_flows():
    assert seconds_for_two_transfers(Pace(bytes_per_second=10_000), send_message) >= 0.19
    assert seconds_for_two_transfers(Pace(bytes_per_second=1), record_upload) < 30
