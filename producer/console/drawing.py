"""The geometry of the console's two pictures. The templates turn it into SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

from postroom.core.mailbox.responses import Context, Message
from postroom.core.model import times
from producer.console.rendering import link

_ROW, _HEIGHT = 64, 48
# The conversation, the topics that lead out of it, and the mail that they lead to: each column's x and width.
_COLUMNS = ((1, 280), (361, 200), (641, 280))
_WIDTH = 922


@dataclass(frozen=True, slots=True)
class Node:
    kind: str
    href: str
    title: str
    caption: str
    x: int
    y: int
    width: int
    height: int = _HEIGHT


@dataclass(frozen=True, slots=True)
class Picture:
    nodes: list[Node]
    paths: list[str]
    height: int
    width: int = _WIDTH


def context(message: Message, found: Context) -> Picture:
    chain, related = [*found["ancestors"][-3:], message, *found["replies"][:4]], found["related"][:8]
    shared = {why["name"]: why["kind"] for one in related for why in one["why"][:2]}
    topics = list((shared or {topic["name"]: topic["kind"] for topic in found["topics"]}).items())[:8]
    rows = max(len(chain), len(topics), len(related))

    def place(column: int, row: int, count: int) -> tuple[int, int, int]:
        return _COLUMNS[column][0], 8 + row * _ROW + (rows - count) * _ROW // 2, _COLUMNS[column][1]

    def mail(column: int, messages: Sequence[Message]) -> dict[str, Node]:
        return {
            one["id"]: Node(
                "this" if one is message else "message",
                f"/mail/{one['id']}#m{one['seq']}",
                one["subject"] or "(no subject)",
                f"{one['from']} · {one['kind']} · {times.age(one['age_seconds'])} ago",
                *place(column, row, len(messages)),
            )
            for row, one in enumerate(messages)
        }

    left, right = mail(0, chain), mail(2, related)
    middle = {
        name: Node("topic", link("/topic", name=name), name, kind, *place(1, row, len(topics)))
        for row, (name, kind) in enumerate(topics)
    }
    paths = [
        *(_down(left[parent], left[one["id"]]) for one in chain if (parent := one["in_reply_to"]) in left),
        *(_across(left[message["id"]], node) for node in middle.values()),
        *(
            _across(middle[why["name"]], right[one["id"]])
            for one in related
            for why in one["why"]
            if why["name"] in middle
        ),
    ]
    return Picture([*left.values(), *middle.values(), *right.values()], paths, rows * _ROW)


def _across(start: Node, end: Node) -> str:
    x, y, end_y = start.x + start.width, start.y + _HEIGHT // 2, end.y + _HEIGHT // 2
    return f"M{x} {y}C{(x + end.x) // 2} {y} {(x + end.x) // 2} {end_y} {end.x} {end_y}"


def _down(parent: Node, reply: Node) -> str:
    """A reply further down is reached around the nodes between."""
    if reply.y - parent.y == _ROW:
        return f"M{parent.x + 28} {parent.y + _HEIGHT}V{reply.y}"
    x = parent.x + parent.width
    return (
        f"M{x} {parent.y + _HEIGHT - 8}C{x + 28} {parent.y + _HEIGHT} {x + 28} {reply.y} {x} {reply.y + 12}"
    )


def lag_line(samples: Sequence[int], *, width: int = 300, height: int = 56) -> str:
    """The points of a line across the whole width, with the highest sample at the top."""
    values = list(samples) if len(samples) > 1 else list(samples or [0]) * 2
    step, top = width / (len(values) - 1), max(*values, 1)
    return " ".join(
        f"{n * step:.1f},{height - 1 - value / top * (height - 4):.1f}" for n, value in enumerate(values)
    )
