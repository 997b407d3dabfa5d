"""An MCP server on standard input and output, whose tools and instructions are those of Postroom's /mcp.

It does without the MCP SDK, whose import takes longer than some clients wait for a server.
"""

import asyncio
import sys
from contextlib import redirect_stdout, suppress

from postroom.core.errors import InvalidRequest
from postroom.integrations.identity import Identity
from postroom.integrations.proxy import budget, presence, threads
from postroom.integrations.proxy.methods import Methods, Refusal
from postroom.integrations.proxy.offer import Offers
from postroom.integrations.proxy.stdio import Connection


def run(identity: Identity, *, result_chars: int | None = None, refusal: Refusal | None = None) -> None:
    """Serve until standard input ends.

    `refusal` is called on a thread with the params of each tools/call. If it returns a string, that is the
    tool's error, and nothing is sent.
    """
    if result_chars is not None and result_chars < budget.MIN_CHARS:
        raise InvalidRequest(
            f"--result-chars is too small to hold a message. Give {budget.MIN_CHARS} or more."
        )
    # The connection writes to the descriptor itself, so a stray print cannot get into the protocol.
    with suppress(KeyboardInterrupt), redirect_stdout(sys.stderr):
        asyncio.run(_serve(identity, result_chars, refusal))
        threads.finish()


async def _serve(identity: Identity, result_chars: int | None, refusal: Refusal | None) -> None:
    offers = Offers(identity)
    connection = Connection(Methods(identity, offers, result_chars, refusal).answer)
    # The first fetch starts before the client asks, and has the processor to itself until it ends.
    holding = asyncio.create_task(presence.hold(identity, after=offers.fetch()))
    await connection.serve()
    holding.cancel()
