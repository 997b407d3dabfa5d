"""Completing a list of messages, of which its script may have left some for later. See `lib/render.lua`."""

from collections.abc import Iterable
from typing import Any

from postroom.core.journal.script import Reply
from postroom.core.mailbox import messages, scripts
from postroom.core.mailbox.responses import Message
from postroom.core.mailbox.scripts import Rendered
from postroom.core.operation import Call


async def complete(call: Call, found: Iterable[Rendered], reply: Reply[Any], *, full: bool) -> list[Message]:
    """A message that the caller has since lost the right to read is left out."""
    shaped: list[Message] = []
    while True:
        later = []
        for rendered in found:
            if "later" in rendered:
                later.append(rendered)
            else:
                shaped.append(messages.shape(rendered, reply, full=full))
        if not later:
            return shaped
        found = (await call.read(scripts.render_rest(messages=later))).result


async def by_seq(call: Call, seqs: Iterable[int]) -> dict[int, Message]:
    """Those that the caller may read, in this order, each with a preview and the start of a task's result."""
    wanted = [{"seq": seq, "later": {"outcome": True}} for seq in dict.fromkeys(seqs)]
    if not wanted:
        return {}
    reply = await call.read(scripts.render_rest(messages=wanted))
    return {message["seq"]: message for message in await complete(call, reply.result, reply, full=False)}
