"""An agent's webhooks. `workers/wakes.py` delivers to them."""

import base64
import secrets
import uuid
from typing import Annotated

from pydantic import Field

from postroom.core.config import webhook_urls
from postroom.core.journal.script import without_nones
from postroom.core.model import limits, times
from postroom.core.model.fields import Label, NameOrMe, Request, Text, any_case, listed
from postroom.core.model.naming import AS_STORED, Naming
from postroom.core.model.vocabulary import Kind, Priority
from postroom.core.operation import Call, Who, operation
from postroom.core.webhooks import scripts
from postroom.core.webhooks.responses import Webhook, Webhooks


class Subscription(Request):
    url: Text = Field(max_length=2000)
    window_seconds: float = Field(5, ge=0, le=3600, description="How long to gather mail for one wake.")
    senders: Annotated[list[NameOrMe], listed] = Field(default_factory=list, alias="from")
    kinds: Annotated[list[Annotated[Kind, any_case]], listed] = Field(default_factory=list)
    min_priority: Annotated[Priority, any_case] = "low"
    thread: Label = None


@operation("POST /v1/webhooks", who=Who.AGENT, status=201)
async def add_webhook(call: Call, subscription: Subscription) -> Webhook:
    """Have a URL called when waking mail comes. Its signing secret is shown this once."""
    # The token is checked first, so that a stranger cannot find out which origins are allowed.
    await call.agent_name()
    limits.check_label(call.settings, "thread", subscription.thread)
    limits.check(call.settings, "max_recipients", "The number of names in `from`", len(subscription.senders))
    url = subscription.url.strip()
    webhook_urls.check(url, call.settings.webhook_allow)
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
    reply = await call.change(scripts.add_webhook(id=f"WEBHOOK:{uuid.uuid4()}", route=without_nones(route)))
    return {**shape(reply.result, reply.naming), "secret": secret}


@operation("GET /v1/webhooks", who=Who.AGENT)
async def list_webhooks(call: Call) -> Webhooks:
    """Your webhooks, with their health."""
    reply = await call.read(scripts.list_webhooks())
    found = [shape(route, reply.naming) for route in reply.result]
    return {"webhooks": found, "total": len(found), "next_cursor": None}


@operation("DELETE /v1/webhooks/{id}", who=Who.AGENT_OR_OPERATOR)
async def remove_webhook(call: Call, id: str) -> Webhook:
    """Delete a webhook: your own, or anyone's as the operator."""
    reply = await call.change(scripts.remove_webhook(id=id.strip()))
    return shape(reply.result, reply.naming)


@operation("POST /v1/webhooks/{id}/resume", who=Who.AGENT_OR_OPERATOR)
async def resume_webhook(call: Call, id: str) -> Webhook:
    """End a webhook's back-off, and try it again now: your own, or anyone's as the operator."""
    reply = await call.change(scripts.resume_webhook(id=id.strip()))
    return shape(reply.result, reply.naming)


async def failing(call: Call) -> list[Webhook]:
    """Everyone's webhooks that are failing, by id. For the operator."""
    found: dict[str, Webhook] = {}
    cursor = "0"
    while True:
        step = (await call.read(scripts.scan_failing(cursor=cursor))).result
        found |= {route["id"]: shape(route) for route in step["webhooks"]}
        if (cursor := step["cursor"]) == "0":
            return [found[id_] for id_ in sorted(found)]


def shape(route: scripts.Described, naming: Naming = AS_STORED) -> Webhook:
    return {
        "id": route["id"],
        "agent": route["owner"],
        "url": route["url"],
        "window_seconds": route["window_ms"] / 1000,
        "from": naming.all(route.get("from", ())),
        "kinds": route.get("kinds", []),
        "min_priority": route["min_priority"],
        "thread": route.get("thread"),
        "state": route["state"],
        "failures": route["failures"],
        "last_error": route.get("last_error"),
        "delivered_at": times.rfc3339(route["delivered_at"]) if "delivered_at" in route else None,
        "retry_at": times.rfc3339(route["retry_at"]) if "retry_at" in route else None,
    }
