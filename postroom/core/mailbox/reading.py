"""Listing and getting mail. Neither changes a delivery."""

from collections.abc import Iterable
from dataclasses import dataclass

from postroom.core import limits, messages
from postroom.core.access import Scope
from postroom.core.office import Office
from postroom.core.requests import Listing
from postroom.core.tokens import Caller
from postroom.core.wire import Message, Page


@dataclass(frozen=True, slots=True)
class Clearance:
    """What a caller may read in a view, whether the view has all of it, and the seq of a message asked for."""

    scope: Scope
    owed_nothing: bool
    given: int
    seq: int | None

    def complete(self, reached: int) -> bool:
        """`reached` is the seq on the view's stamp, which shows a loss that no worker has noticed yet."""
        return self.owed_nothing and reached >= self.given


async def get(office: Office, caller: Caller, message_id: str) -> Message:
    reply = await office.read("get", caller, id=message_id)
    return messages.shape(reply.result, reply.now_ms, full=True)


async def page(office: Office, caller: Caller, listing: Listing) -> Page:
    limits.check_label(office.settings, "thread", listing.thread)
    reply = await office.read(
        "list",
        caller,
        **listing.model_dump(by_alias=True, exclude={"box", "limit", "cursor"}),
        box=listing.box or ("all" if listing.thread else "inbox"),
        limit=limits.page_size(office.settings, listing.limit, default=50),
        before=int(listing.cursor) if listing.cursor else None,
        scan_limit=office.settings.max_scan,
    )
    found = reply.result
    return {
        "messages": messages.shape_all(found["messages"], reply.now_ms, full=listing.full),
        "total": found["total"],
        "total_exact": found["exact"],
        "next_cursor": str(found["next"]) if "next" in found else None,
    }


async def clearance(
    office: Office, caller: Caller, view: str, *, message_id: str | None = None, sender: str | None = None
) -> Clearance:
    found = (await office.read("scope", caller, view=view, id=message_id, **{"from": sender})).result
    scope = found["scope"]
    return Clearance(
        Scope(scope["agent"], tuple(scope["inboxes"]), scope["everything"]),
        found["complete"],
        found["given"],
        found.get("seq"),
    )


async def by_seq(office: Office, caller: Caller, seqs: Iterable[int], *, full: bool) -> dict[int, Message]:
    """Those of a view's results that the access rule allows at this moment, with the journal's text."""
    reply = await office.read("hydrate", caller, seqs=list(seqs), full=full)
    return {message["seq"]: message for message in messages.shape_all(reply.result, reply.now_ms, full=full)}
