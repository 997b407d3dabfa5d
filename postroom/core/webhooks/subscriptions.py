"""An agent's webhooks. `workers/wakes.py` delivers to them."""

import base64
import secrets
import uuid
from typing import Any, Literal

from postroom.core import limits, targets, times
from postroom.core.office import Office
from postroom.core.requests import Subscription
from postroom.core.scripts import without_nones
from postroom.core.tokens import Caller
from postroom.core.wire import Webhook, Webhooks


async def add(office: Office, caller: Caller, subscription: Subscription) -> Webhook:
    """The answer is the only one that has the secret."""
    await office.read("whoami", caller)
    limits.check_label(office.settings, "thread", subscription.thread)
    limits.check(
        office.settings, "max_recipients", "The number of names in `from`", len(subscription.senders)
    )
    url = subscription.url.strip()
    targets.check(url, office.settings.webhook_allow)
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    route = {
        "url": url,
        "secret": secret,
        "window_ms": int(subscription.window_seconds * 1000),
        "from": subscription.senders or None,
        "kinds": sorted(set(subscription.kinds)) or None,
        "min_priority": subscription.min_priority,
        "thread": subscription.thread,
    }
    reply = await office.change(
        "webhook", caller, action="add", id=f"WEBHOOK:{uuid.uuid4()}", route=without_nones(route)
    )
    return {**shape(reply.result), "secret": secret}


async def owned(office: Office, caller: Caller) -> Webhooks:
    found = [shape(route) for route in (await office.read("webhook", caller, action="list")).result]
    return {"webhooks": found, "total": len(found), "next_cursor": None}


async def act(
    office: Office, caller: Caller, action: Literal["remove", "resume"], webhook_id: str
) -> Webhook:
    return shape((await office.change("webhook", caller, action=action, id=webhook_id.strip())).result)


def shape(route: dict[str, Any]) -> Webhook:
    return {
        "id": route["id"],
        "agent": route["owner"],
        "url": route["url"],
        "window_seconds": route["window_ms"] / 1000,
        "from": route.get("from", []),
        "kinds": route.get("kinds", []),
        "min_priority": route["min_priority"],
        "thread": route.get("thread"),
        "state": route["state"],
        "failures": route["failures"],
        "last_error": route.get("last_error"),
        "delivered_at": times.rfc3339(route["delivered_at"]) if "delivered_at" in route else None,
        "retry_at": times.rfc3339(route["retry_at"]) if "retry_at" in route else None,
    }
