"""An MCP server on standard input and output, whose tools and instructions are those of Postroom's /mcp.

It does without the MCP SDK, whose import takes longer than some clients wait for a server.
"""

import asyncio
import sys
from contextlib import redirect_stdout, suppress

from postroom.core.errors import InvalidRequest
from postroom.integrations.identity import Identity
from postroom.integrations.proxy import budget, presence, threads
from postroom.integrations.proxy.methods import Methods
from postroom.integrations.proxy.naming import Naming
from postroom.integrations.proxy.offer import Offers
from postroom.integrations.proxy.paths import Paths
from postroom.integrations.proxy.stdio import Connection


def run(identity: Identity, *, client: str | None = None, result_chars: int | None = None) -> None:
    """Serve until standard input ends."""
    if result_chars is not None and result_chars < budget.MIN_CHARS:
        raise InvalidRequest(
            f"--result-chars is too small to hold a message. Give {budget.MIN_CHARS} or more."
        )
    # The connection writes to the descriptor itself, so a stray print cannot get into the protocol.
    with suppress(KeyboardInterrupt), redirect_stdout(sys.stderr):
        asyncio.run(_serve(identity, client, result_chars))
        threads.finish()


async def _serve(identity: Identity, client: str | None, result_chars: int | None) -> None:
    offers, naming = Offers(identity), Naming(identity, client)
    connection = Connection(Methods(identity, offers, naming, Paths(identity), client, result_chars).answer)
    # The first fetch starts before the client asks, and has the processor to itself until it ends.
    holding = asyncio.gather(presence.hold(identity, after=offers.fetch()), naming.keep_seat())
    await connection.serve()
    holding.cancel()
    with suppress(asyncio.CancelledError):
        await holding
