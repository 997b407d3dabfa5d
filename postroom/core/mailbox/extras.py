"""What only some sends have. They take a script of their own, so that the others do not pay for it."""

from dataclasses import dataclass
from typing import Any

import orjson

from postroom.core.attachments import uploads
from postroom.core.attachments.responses import Attachment
from postroom.core.journal.script import without_nones
from postroom.core.mailbox.requests import Draft
from postroom.core.model import limits, times
from postroom.core.operation import Call

_CHECKED_BY_JOURNAL = ("max_recipients", "max_forwards", "max_forward_depth", "max_successors")


@dataclass(frozen=True, slots=True)
class Extras:
    # More fields of the message, and the argument `extras` of `send_with_extras.lua`.
    fields: dict[str, Any]
    arguments: dict[str, Any]
    # What follows the body in the message's text.
    suffix: bytes
    # What a resend must repeat. A file counts by its name and its bytes, since it may have been uploaded again.
    content: list[Any]


def wanted(draft: Draft) -> bool:
    links = draft.deliver_at or draft.depends_on or draft.forward or draft.supersedes
    return bool(links or draft.cc or draft.reply_all or draft.attachments)


async def prepare(call: Call, draft: Draft) -> Extras:
    settings, prerequisites = call.settings, list(dict.fromkeys(draft.depends_on or ()))
    limits.check(settings, "max_prerequisites", "The number of `depends_on`", len(prerequisites))
    limits.check(settings, "max_attachments", "The number of `attachments`", len(draft.attachments or ()))
    attached: list[Attachment] = await uploads.describe(call, draft.attachments) if draft.attachments else []
    listing = orjson.dumps(attached) if attached else b""
    fields = {
        "depends_on": prerequisites or None,
        "deliver_at": draft.deliver_at and times.to_ms(draft.deliver_at),
        "forward": draft.forward,
        "supersedes": draft.supersedes,
        "listing": len(listing) or None,
    }
    arguments = {
        "cc": draft.cc or None,
        "reply_all": draft.reply_all,
        "attachments": [one["id"] for one in attached] or None,
        "limits": limits.for_journal(settings, *_CHECKED_BY_JOURNAL),
    }
    content = [
        sorted(set(draft.cc or ())),
        draft.reply_all,
        [(one["name"], one["sha256"]) for one in attached],
    ]
    return Extras(without_nones(fields), without_nones(arguments), listing and b"\0" + listing, content)
