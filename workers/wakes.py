"""The wake stage, which only marks routes due, and the delivery of a due route's digest."""

import asyncio
import logging
import time
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import httpx2
import orjson
from standardwebhooks.webhooks import Webhook

from postroom.core.config import certificates, webhook_urls
from postroom.core.errors import InvalidRequest
from postroom.core.journal.blocking import Journal
from postroom.core.journal.events import Event
from postroom.core.mailbox import messages
from postroom.core.model import times
from postroom.core.webhooks import scripts

log = logging.getLogger("postroom.wakes")

_HEADERS = ("id", "seq", "sent_at", "from", "subject", "thread", "kind", "priority", "in_reply_to")
_ATTEMPT_SECONDS = 10


class Wakes:
    def __init__(self, journal: Journal, allow_list: str) -> None:
        self._journal = journal
        self._allow_list = allow_list
        self._tls = certificates.trusted()

    def handle(self, batch: Sequence[Event]) -> None:
        if mail := [new for event in batch for new in _became_new(event)]:
            self._journal.run(scripts.gather_wakes(mail=mail))

    def deliver(self, webhook_id: str) -> None:
        """Make one attempt, if the route still has something to say."""
        digest = self._journal.run(
            scripts.prepare_digest(id=webhook_id, new_digest=f"msg_{uuid.uuid4().hex}")
        )
        if digest:
            error = asyncio.run(self._attempt(digest["route"], digest["digest"], _payload(digest)))
            if error:
                log.warning("wake_failed webhook=%s %s", webhook_id, error)
            self._journal.run(scripts.record_attempt(id=webhook_id, digest=digest["digest"], error=error))

    async def _attempt(self, route: dict[str, Any], digest_id: str, payload: str) -> str | None:
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": digest_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(route["secret"]).sign(digest_id, now, payload),
        }
        try:
            # The operator may have narrowed the list since the route was made.
            webhook_urls.check(route["url"], self._allow_list)
            # One deadline for it all: httpx2's own restart with every byte, so a receiver could drip for ever.
            async with (
                asyncio.timeout(_ATTEMPT_SECONDS),
                httpx2.AsyncClient(
                    verify=self._tls, trust_env=False, follow_redirects=False, timeout=None
                ) as client,
                client.stream("POST", route["url"], content=payload, headers=headers) as response,
            ):
                if response.is_success:
                    return None
                return (
                    f"HTTP {response.status_code}" + ", and redirects are not followed" * response.is_redirect
                )
        except InvalidRequest as error:
            return error.detail
        except TimeoutError:
            return f"No answer in {_ATTEMPT_SECONDS} s"
        except (httpx2.HTTPError, OSError, UnicodeError) as error:
            # The error's text may quote what the receiver sent, which is not the agent's to read.
            return type(error).__name__


def _became_new(event: Event) -> Iterator[scripts.NewMail]:
    """A message that was just sent, and a task that was just released."""
    seq, at = event["seq"], event["at"]
    if (message := event.get("message")) and "wake" in message:
        yield {"seq": seq, "event": seq, "at": at, "agents": message.get("recipients", message["to"])}
    if "task" in event:
        agents = [change["agent"] for change in event.get("deliveries", ()) if change["standing"] == "new"]
        yield {"seq": event["task"]["seq"], "event": seq, "at": at, "agents": agents}


def _payload(digest: scripts.Digest) -> str:
    now_ms = int(time.time() * 1000)
    shown = messages.shape_all(digest["messages"], now_ms, full=False)
    return orjson.dumps(
        {
            "type": "mail.waiting",
            "timestamp": times.rfc3339(now_ms),
            "agent": digest["route"]["owner"],
            "count": digest["count"],
            "kinds": digest["kinds"],
            "messages": [{name: value for name, value in m.items() if name in _HEADERS} for m in shown],
        }
    ).decode()
