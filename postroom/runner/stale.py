"""The stale work in a runner's mailbox, which it counts, or resumes if it was told to."""

from collections.abc import Sequence
from contextlib import suppress

from postroom.clients.asynchronous import AsyncClient
from postroom.core.errors import Conflict
from postroom.core.mailbox.responses import Message
from postroom.core.model.vocabulary import Kind
from postroom.runner.orders import Orders


async def count(client: AsyncClient, orders: Orders) -> int:
    """Of the work that this runner would take."""
    pages = [
        await client.page(freshness="stale", kind=_kind(orders), sender=sender, limit=1)
        for sender in _senders(orders)
    ]
    return sum(page["total"] for page in pages)


async def resume(client: AsyncClient, orders: Orders) -> int:
    """Gives how much it resumed."""
    found = [
        message
        for sender in _senders(orders)
        async for message in client.messages(freshness="stale", kind=_kind(orders), sender=sender)
    ]
    for message in found:
        # It may have ended since it was listed.
        with suppress(Conflict):
            await client.mark(message["id"], "resumed")
            if _is_held_for_good(message):
                await client.move_task(message["id"], "submitted", note="A runner takes it over.")
    return len(found)


def _is_held_for_good(message: Message) -> bool:
    task = message["task"]
    return bool(task and task["state"] == "working" and "lease_seconds" not in task)


def _kind(orders: Orders) -> Kind | None:
    return "task" if orders.tasks_only else None


def _senders(orders: Orders) -> Sequence[str | None]:
    return orders.senders or [None]
