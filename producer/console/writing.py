"""Writing a message: a new one, a reply, a forward, or one that supersedes another."""

from datetime import UTC, datetime
from typing import Any

from starlette.datastructures import MultiDict
from starlette.responses import Response

from postroom.core.errors import InvalidRequest, Unconfirmed
from postroom.core.mailbox import sending
from postroom.core.mailbox.requests import Draft
from postroom.core.mailbox.responses import Message
from postroom.core.model import names
from postroom.core.model.fields import parse, split_at_commas
from producer.console import drafts, forms
from producer.console.actions import ACTIONS, Action, acting_page, go_after
from producer.console.mail_actions import whole_message
from producer.console.visits import Visit

_AS_TYPED = (
    "to",
    "cc",
    "subject",
    "kind",
    "priority",
    "in_reply_to",
    "forward",
    "supersedes",
    "idempotency_key",
)


@acting_page("/compose")
async def compose(visit: Visit) -> Response:
    link = next((name for name in ("forward", "supersedes") if name in visit.query), None)
    earlier = await whole_message(visit, visit.query[link]) if link else None
    if visit.request.method != "POST":
        visit.form = MultiDict(
            _copy_of(visit, earlier)
            if earlier and link == "supersedes"
            else {"to": visit.query.get("to", "")}
        )
    return visit.show(
        "compose.html",
        relation=link,
        earlier=earlier,
        names=await drafts.addresses(visit),
        key=drafts.idempotency_key(visit),
    )


def usual_recipients(visit: Visit, parent: Message) -> list[str]:
    """Whom a reply goes to unless it names others. One who steps into others' conversation writes to both sides."""
    me, task = visit.me.agent["name"], parent["task"]
    received = parent["state"] and parent["from"] != names.SYSTEM
    addressed = task.get("offered_to", parent["to"]) if task else parent["to"]
    everyone = dict.fromkeys([parent["from"], *(() if received else addressed)])
    return [name for name in everyone if name not in (me, names.SYSTEM)] or [me]


async def _send(visit: Visit, whence: str) -> Response:
    """`whence` is `here` for an answer that is written in a list, to which the person then comes back."""
    fields = _typed(visit)
    if "in_reply_to" in fields:
        if not (fields["body"].strip() or fields["attachments"]):
            raise InvalidRequest("The reply is empty, so it was not sent. Write something, or attach a file.")
        parent = await whole_message(visit, fields["in_reply_to"])
        fields.setdefault("to", usual_recipients(visit, parent))
        fields.setdefault("kind", "answer" if parent["kind"] == "question" else "note")
    elif "to" not in fields or not fields.keys() & {"subject", "forward"}:
        raise InvalidRequest(f"The message was not sent. Fill in {'Subject' if 'to' in fields else 'To'}.")
    try:
        sent = await sending.send(visit.call, parse(Draft, fields))
    except Unconfirmed as error:
        raise Unconfirmed(
            "The journal did not confirm this message, so it may or may not have been sent. "
            "Send it again unchanged, and it is stored only once."
        ) from error
    return go_after(
        visit, "send", visit.address if whence == "here" else f"/mail/{sent['id']}#m{sent['seq']}"
    )


def _typed(visit: Visit) -> dict[str, Any]:
    filled = {name: value for name, value in visit.form.items() if value.strip()}
    fields: dict[str, Any] = {name: filled[name] for name in _AS_TYPED if name in filled}
    fields["body"] = visit.form.get("body", "")
    fields["attachments"] = [one.partition(" ")[0] for one in visit.form.getlist("attached")] or None
    if "deliver_at" in filled:
        fields["deliver_at"] = forms.moment(visit.request, "Send later", filled["deliver_at"])
        if fields["deliver_at"] <= datetime.now(UTC):
            raise InvalidRequest(
                "The time in Send later has passed. Choose a later one, or clear it to send now."
            )
    if "depends_on" in filled:
        fields["depends_on"] = split_at_commas(filled["depends_on"].replace(" ", ","))
    if "lease_seconds" in filled:
        fields["lease_seconds"] = filled["lease_seconds"]
    return fields


def _copy_of(visit: Visit, message: Message) -> dict[str, str]:
    """The fields of a new message that starts out like this one. Its author gets a copy, and so learns of it."""
    author = [message["from"]] if message["from"] not in (visit.me.agent["name"], names.SYSTEM) else []
    task, retracted = message["task"], message["retracted"]
    # Files cannot be copied, and forwarded text must not be, since a purge would not reach the copy.
    pointed = bool(task) and not retracted and ("forward" in message or "attachments" in message)
    return {
        "to": ", ".join(task.get("offered_to", message["to"]) if task else message["to"]),
        "cc": ", ".join([*author, *message.get("cc", ())]),
        "subject": "" if retracted else message["subject"],
        "body": "" if retracted or "forward" in message or pointed else message["body"],
        "forward": message["id"] if pointed else "",
        "kind": message["kind"],
        "priority": message["priority"],
        "depends_on": ", ".join(message.get("depends_on", ())),
        "lease_seconds": f"{task['lease_seconds']:.10g}" if task and "lease_seconds" in task else "",
    }


ACTIONS.update(send=Action(_send, "Send", "Sent.", takes_text=True))
