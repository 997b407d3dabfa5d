"""Claiming the next task, and keeping a claim's lease."""

import uuid
from contextlib import aclosing
from typing import Annotated

from pydantic import BeforeValidator, Field

from postroom.core.errors import Unconfirmed
from postroom.core.journal import steps
from postroom.core.mailbox import messages
from postroom.core.mailbox.responses import Task
from postroom.core.mailbox.tool_results import as_data, compact
from postroom.core.mailbox.waiter import Waiter
from postroom.core.model import limits
from postroom.core.model.fields import Label, LeaseSeconds, MessageId, NameOrMe, Request, split_at_commas
from postroom.core.operation import Call, Tool, ToolResult, Who, operation
from postroom.core.work import scripts
from postroom.core.work.responses import Claimed

_Senders = Annotated[
    list[NameOrMe],
    Field(min_length=1),
    BeforeValidator(split_at_commas, json_schema_input_type=str | list[str]),
]


class ModelClaimRequest(Request):
    timeout: float | None = Field(None, ge=0, allow_inf_nan=False, description="In seconds; 30 by default.")
    lease_seconds: LeaseSeconds | None = None
    senders: _Senders | None = Field(None, alias="from")
    idempotency_key: Label = None


class ClaimRequest(ModelClaimRequest):
    heartbeats: bool = Field(False, description="Only heartbeats keep the lease, and no other call.")


class HeartbeatRequest(Request):
    attempt: int = Field(ge=1, le=10**9, description="As the claim gave it.")


async def _claim_for_a_model(call: Call, request: ModelClaimRequest) -> ToolResult:
    """Models seldom give an idempotency key. One is made here, and told to the model if it has to ask again."""
    key = request.idempotency_key or uuid.uuid4().hex
    asked = ClaimRequest.model_construct(**dict(request)).model_copy(update={"idempotency_key": key})
    try:
        found = await claim_task(call, asked)
    except Unconfirmed as error:
        raise Unconfirmed(f"{error.detail} The idempotency_key is {key}.") from error
    return as_data({"task": compact(found["task"])}) if found["task"] else {"task": None}


@operation(
    "POST /v1/tasks/claim",
    who=Who.AGENT,
    waits=True,
    tool=Tool(
        "claim_task",
        "Claim your next ready task, waiting up to 50 s. End it with transition_task. Its ready_notice has its "
        "prerequisites' results.",
        run=_claim_for_a_model,
    ),
)
async def claim_task(call: Call, request: ClaimRequest) -> Claimed:
    """Claim your next ready task that is not stale, by priority and then age. There is none at the timeout."""
    settings, waiter = call.settings, Waiter(call)
    seconds, lease_ms = (
        limits.wait_seconds(settings, request.timeout),
        limits.lease_ms(settings, request.lease_seconds),
    )
    limits.check(settings, "max_recipients", "The number of senders in `from`", len(request.senders or ()))
    limits.check_label(settings, "idempotency_key", request.idempotency_key)

    async def look(first: bool) -> Claimed | None:
        script = scripts.claim_next(
            first_look=first,
            senders=request.senders,
            lease_ms=lease_ms,
            heartbeats=request.heartbeats,
            retry_key=request.idempotency_key,
            sends_per_minute=settings.sends_per_minute,
            has_database=call.database is not None,
        )
        reply = await steps.run_whole(call.change, script)
        found = reply.result
        waiter.renew_within(found.get("renew_ms"))
        if "task" not in found:
            return None
        return {"task": messages.shape(found["task"], reply, full=True), "attempt": found["attempt"]}

    if not seconds:
        return await look(True) or {"task": None}
    async with aclosing(waiter.repeat(look, seconds)) as looks:
        # The first gives what is ready already, and the second what becomes so within the time.
        return await anext(looks) or await anext(looks, None) or {"task": None}


@operation("POST /v1/messages/{id}/heartbeat", who=Who.AGENT)
async def renew_claim(call: Call, id: MessageId, request: HeartbeatRequest) -> Task:
    """Renew the lease of your claim. It is refused with 409 once that claim is over."""
    reply = await call.read(scripts.heartbeat(id=id, attempt=request.attempt))
    return messages.shape_task(reply.result, reply.naming, full=False)
