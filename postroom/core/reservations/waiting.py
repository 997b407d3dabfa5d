"""Who waits for a reservation to end."""

from collections.abc import Sequence

from postroom.core.operation import Call
from postroom.core.reservations import scripts
from postroom.core.reservations.responses import Reservation


async def waiting_for(call: Call, reservations: Sequence[Reservation]) -> list[list[str]]:
    """For each of them, the agents that it has kept from reserving a path."""
    seqs = [int(one["id"].partition(":")[2]) for one in reservations]
    found: list[list[str]] = []
    while len(found) < len(seqs):
        reply = await call.read(scripts.list_waiting(seqs=seqs[len(found) :]))
        found += [reply.naming.all(dict.fromkeys(names)) for names in reply.result]
    return found
