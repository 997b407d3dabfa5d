"""The journal's part in a read of a view: it gives the scope beforehand, and checks each result afterwards."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from postroom.core.journal import portions
from postroom.core.mailbox import messages, scripts
from postroom.core.mailbox.responses import Message
from postroom.core.model.access import Scope
from postroom.core.model.naming import Naming
from postroom.core.operation import Call


@dataclass(frozen=True, slots=True)
class Clearance:
    """What a caller may read in a view, and whether the view has all of it."""

    scope: Scope
    # As far as the journal knows, the view lacks no message in the scope.
    caught_up: bool
    # Nor does any of them wait for its vectors.
    embedded: bool
    # The highest seq that has been written to the view.
    written_through: int
    # The id and seq of the message that was asked about, if one was.
    id: str | None
    seq: int | None
    # The stored names of the sender and the group that were asked about, if they were.
    sender: str | None
    group: str | None
    naming: Naming

    def complete(self, reached: int) -> bool:
        return self.embedded and self.complete_but_for_vectors(reached)

    def complete_but_for_vectors(self, reached: int) -> bool:
        """`reached` is the seq of the view's own checkpoint. A lower one shows a loss that no worker has noticed."""
        return self.caught_up and reached >= self.written_through


async def clearance(
    call: Call,
    view: str,
    *,
    message_id: str | None = None,
    sender: str | None = None,
    group: str | None = None,
) -> Clearance:
    """Raises if the caller may not read that message, or if there is no such sender or group."""
    reply = await call.read(scripts.read_clearance(view=view, id=message_id, sender=sender, group=group))
    found, scope = reply.result, reply.result["scope"]
    return Clearance(
        Scope(scope["agent"], tuple(scope["inboxes"]), scope["everything"]),
        found["caught_up"],
        found["embedded"],
        found["written_through"],
        found.get("id"),
        found.get("seq"),
        found.get("sender"),
        found.get("group"),
        reply.naming,
    )


async def by_seq(call: Call, seqs: Iterable[int]) -> dict[int, Message]:
    """Those of a view's results that the access rule allows at this moment, with the journal's text."""
    return await _read(call, [(seq,) for seq in seqs], full=False)


async def excerpts(call: Call, parts: Mapping[int, tuple[int, int]]) -> dict[int, Message]:
    """As `by_seq`, with every field. Each `body` is only the part that is named by its offset and length in bytes."""
    return await _read(call, [(seq, *part) for seq, part in parts.items()], full=True)


async def _read(call: Call, wanted: Sequence[Sequence[int]], *, full: bool) -> dict[int, Message]:
    reply = await portions.read_all(call.read, wanted, lambda some: scripts.get_by_seq(wanted=some))
    return {message["seq"]: message for message in messages.shape_all(reply.result, reply, full=full)}


async def oldest_replies(call: Call, seq: int, most: int) -> list[int]:
    """The first of the tree of replies below a message. A branch ends at mail that the caller may not read."""
    tree = [seq]
    after: int | None = 0
    while after is not None:
        step = await call.read(scripts.find_replies(parents=tree, most=most + 1 - len(tree), after=after))
        tree, after = [*tree, *step.result["seqs"]], step.result.get("after")
    return tree[1:]


async def newest_successors(call: Call, seqs: Sequence[int]) -> dict[int, int]:
    """For each of these that is superseded, the newest message that replaces it, directly or through others."""
    links: list[Sequence[int]] = []
    waiting = seqs
    while waiting:
        step = (await call.read(scripts.find_successors(waiting=waiting, roots=seqs))).result
        links, waiting = [*links, *step["found"]], list(step["waiting"])
    latest: dict[int, int] = {}
    # A successor is younger than what it replaces, so its own are known by the time that it is reached.
    for later, earlier in sorted(links, key=lambda link: -link[0]):
        latest[earlier] = max(latest.get(earlier, 0), latest.get(later, later))
    return {seq: latest[seq] for seq in seqs if seq in latest}


async def newest(call: Call, most: int) -> list[int]:
    """The seqs of the newest mail that the caller may read."""
    seqs: list[int] = []
    before = None
    while True:
        step = (await call.read(scripts.list_readable(most=most - len(seqs), before=before))).result
        seqs += step["seqs"]
        if (before := step.get("before")) is None:
            return seqs
