"""The wake stage, which only marks routes due, and the delivery of a due route's digest."""

import asyncio
import logging
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import httpx2
import orjson
from standardwebhooks.webhooks import Webhook

from postroom.core.config import certificates, webhook_urls
from postroom.core.errors import InvalidRequest
from postroom.core.journal import portions
from postroom.core.journal.blocking import Journal
from postroom.core.journal.events import Event
from postroom.core.journal.script import Reply
from postroom.core.mailbox import messages, stored
from postroom.core.model import names, times
from postroom.core.model.naming import Naming
from postroom.core.webhooks import scripts

log = logging.getLogger("postroom.wakes")

_HEADERS = ("id", "seq", "sent_at", "from", "subject", "thread", "kind", "priority", "in_reply_to")
_ATTEMPT_SECONDS = 10
_SHOWN = 20
_STEP_DELIVERIES = 100


@dataclass(frozen=True, slots=True)
class _Digest:
    id: str
    route: dict[str, Any]
    kinds: Counter[str]
    messages: list[dict[str, Any]]


class Wakes:
    def __init__(self, journal: Journal, allow_list: str) -> None:
        self._journal = journal
        self._allow_list = allow_list
        self._tls = certificates.trusted()

    def handle(self, batch: Sequence[Event]) -> None:
        """Bound: each script gets 100 deliveries, so a broadcast takes several."""
        for mail in _steps(new for event in batch for new in self._became_new(event)):
            if not self._journal.run(scripts.gather_wakes(mail=mail)):
                return

    def deliver(self, webhook_id: str) -> None:
        """Make one attempt, if the route still has something to say."""
        if digest := self._prepare(webhook_id):
            error = asyncio.run(self._attempt(digest.route, digest.id, _payload(digest)))
            if error:
                log.warning("wake_failed webhook=%s %s", webhook_id, error)
            self._journal.run(scripts.record_attempt(id=webhook_id, digest=digest.id, error=error))

    def _became_new(self, event: Event) -> Iterator[scripts.NewMail]:
        """A message that was just sent or offered, and a task that was just released."""
        seq, at = event["seq"], event["at"]
        if (sent := event.get("message")) and "wake" in sent and not sent.keys() & {"deliver_at", "blocked"}:
            named = list(sent.get("named", (name for name in sent["to"] if not names.is_broadcast(name))))
            yield scripts.NewMail(
                seq=seq,
                event=seq,
                at=at,
                agents=list(sent.get("recipients", named)) if sent["wake"] == "all" else named,
                sender=sent["from"],
                kind=sent["kind"],
                thread=sent.get("thread", sent["id"]),
                priority=sent.get("priority", "normal"),
            )
        part = event.get("offered") or event.get("task")
        agents = [
            change["agent"]
            for change in event.get("deliveries", ())
            if part and change["seq"] == part["seq"] and change["standing"] in ("new", "late")
        ]
        if part and agents:
            (again,) = stored.load(self._journal, [part["seq"]], full=False)
            yield scripts.NewMail(
                seq=again.seq,
                event=seq,
                at=at,
                agents=agents,
                sender=again.sender,
                kind=again.kind,
                thread=again.thread,
                priority=again.priority,
            )

    def _prepare(self, webhook_id: str) -> _Digest | None:
        """Counts the digest's mail in steps, since a receiver that was down may have any amount waiting."""
        kinds: Counter[str] = Counter()
        groups: list[list[int]] = [[], [], []]
        digest_id, after = f"msg_{uuid.uuid4().hex}", None
        while part := self._journal.run(scripts.prepare_digest(id=webhook_id, digest=digest_id, after=after)):
            kinds.update(part["kinds"])
            groups = [[*kept, *more][:_SHOWN] for kept, more in zip(groups, part["groups"], strict=True)]
            digest_id, after = part["digest"], part.get("after")
            if after is None:
                shown = [seq for group in groups for seq in group][:_SHOWN]
                return _Digest(digest_id, part["route"], kinds, self._headers(part["route"]["owner"], shown))
        return None

    def _headers(self, owner: str, seqs: Sequence[int]) -> list[dict[str, Any]]:
        read = portions.each(
            self._journal.run, seqs, lambda some: scripts.read_headers(owner=owner, seqs=some)
        )
        return [message for portion in read for message in portion]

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


def _steps(mail: Iterable[scripts.NewMail]) -> Iterator[list[scripts.NewMail]]:
    """The mail in lists of at most _STEP_DELIVERIES deliveries, which cut a broadcast into parts."""
    step: list[scripts.NewMail] = []
    room = _STEP_DELIVERIES
    for new in mail:
        for start in range(0, len(new["agents"]), _STEP_DELIVERIES):
            agents = new["agents"][start : start + _STEP_DELIVERIES]
            if len(agents) > room:
                yield step
                step, room = [], _STEP_DELIVERIES
            step.append({**new, "agents": agents})
            room -= len(agents)
    if step:
        yield step


def _payload(digest: _Digest) -> str:
    now_ms = int(time.time() * 1000)
    naming = Naming(names.project_of(digest.route["owner"]))
    shown = messages.shape_all(digest.messages, Reply(None, now_ms, None, naming), full=False)
    return orjson.dumps(
        {
            "type": "mail.waiting",
            "timestamp": times.rfc3339(now_ms),
            "agent": digest.route["owner"],
            "count": digest.kinds.total(),
            "kinds": digest.kinds,
            "messages": [{name: value for name, value in m.items() if name in _HEADERS} for m in shown],
        }
    ).decode()
