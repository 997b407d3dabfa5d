"""Completing a list of messages, of which its script may have left some for later. See `lib/render.lua`."""

from collections.abc import Iterable

from postroom.core.mailbox import messages, scripts
from postroom.core.mailbox.responses import Message
from postroom.core.mailbox.scripts import Rendered
from postroom.core.operation import Call


async def complete(call: Call, found: Iterable[Rendered], now_ms: int, *, full: bool) -> list[Message]:
    """A message that the caller has since lost the right to read is left out."""
    shaped: list[Message] = []
    while True:
        later = []
        for rendered in found:
            if "later" in rendered:
                later.append(rendered)
            else:
                shaped.append(messages.shape(rendered, now_ms, full=full))
        if not later:
            return shaped
        found = (await call.read(scripts.render_rest(messages=later))).result
