"""A conversation, and what one of its messages holds."""

import asyncio
from bisect import bisect_left
from itertools import pairwise

from starlette.responses import PlainTextResponse, Response

from postroom.core.mailbox import conversations
from postroom.core.mailbox.conversations import Thread
from postroom.core.mailbox.responses import Message
from postroom.core.model import names
from producer.api import files
from producer.console import bodies, drafts, writing
from producer.console.actions import acting_page
from producer.console.mail_actions import whole_message
from producer.console.visits import Visit, page

# A long thread shows this many messages around the opened one, its first, its last few, and its open questions.
_AROUND, _LAST, _QUESTIONS = 30, 3, 10


@acting_page("/mail/{id}")
async def thread(visit: Visit) -> Response:
    opened = await whole_message(visit, visit.request.path_params["id"])
    found = await conversations.read_thread(visit.call, opened["thread"])
    # A grant may have been taken away since the message was read.
    seqs = found.seqs or [opened["seq"]]
    answered = _answered(visit, found, seqs, opened["seq"])
    chosen = {*_window(seqs, opened["seq"]), seqs[0], *seqs[-_LAST:], *found.asking[:_QUESTIONS], answered}
    # Receipts come with a get, and these gets share one round trip.
    others = await asyncio.gather(*(whole_message(visit, seq) for seq in chosen - {opened["seq"]}))
    html = await bodies.of_page([opened, *sorted(others, key=lambda one: abs(one["seq"] - opened["seq"]))])
    shown = {one["seq"]: one for one in sorted([opened, *others], key=lambda one: one["seq"])}
    return visit.show(
        "thread.html",
        opened=opened,
        messages=list(shown.values()),
        html=html,
        count=len(seqs),
        gaps=_gaps(seqs, shown),
        began_unseen=opened["thread"].startswith("MESSAGE:") and not found.root,
        answered=shown[answered],
        asking=[shown[seq] for seq in found.asking[:_QUESTIONS]],
        usual_to=writing.usual_recipients(visit, shown[answered]),
        names=await drafts.addresses(visit),
        key=drafts.idempotency_key(visit),
    )


@page("/mail/{id}/text")
async def text_as_sent(visit: Visit) -> Response:
    return PlainTextResponse((await whole_message(visit, visit.request.path_params["id"]))["body"])


@page("/mail/{id}/attachments/{attachment}")
async def attachment(visit: Visit) -> Response:
    given, headers = visit.request.path_params, visit.request.headers
    return await files.download_attachment(
        visit.call,
        names.message_id(given["id"]),
        given["attachment"],
        headers.get("range"),
        headers.get("if-range"),
    )


def _answered(visit: Visit, found: Thread, seqs: list[int], opened: int) -> int:
    """What a reply answers. A person's choice comes first, and then the message that a draft was begun for."""
    written_to = visit.form.get("in_reply_to") if drafts.is_begun(visit.form) else None
    chosen = visit.query.get("reply") or written_to or visit.query.get("begun")
    if chosen and chosen.isdecimal() and int(chosen[:14]) in seqs:
        return int(chosen[:14])
    # An open question that the person opened gives way only to one that arrives while the page is open.
    if not found.asking or (opened in found.asking and not visit.came_since_opening(found.asking[0])):
        return opened
    return found.asking[0]


def _window(seqs: list[int], opened: int) -> list[int]:
    start = max(0, min(bisect_left(seqs, opened) - _AROUND // 2, len(seqs) - _AROUND))
    return seqs[start : start + _AROUND]


def _gaps(seqs: list[int], shown: dict[int, Message]) -> dict[int, list[int]]:
    """By the seq of a message that is shown, those that are left out just before it."""
    between = {
        later: seqs[bisect_left(seqs, earlier + 1) : bisect_left(seqs, later)]
        for earlier, later in pairwise(shown)
    }
    return {seq: left_out for seq, left_out in between.items() if left_out}
