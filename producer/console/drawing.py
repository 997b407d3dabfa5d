"""The geometry of the console's pictures. The templates turn it into SVG."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from graph.queries import SHOWN
from postroom.core.mailbox.responses import Context, Message
from postroom.core.model import times
from producer.console.rendering import gist, link

_ROW, _HEIGHT = 64, 48
# The conversation, the topics that lead out of it, and the mail that they lead to: each column's x and width.
_COLUMNS = ((1, 270), (331, 260), (651, 270))
_ANCESTORS, _REPLIES, _OTHERS = 3, 4, 8
_TASK_WIDTH, _TASK_GAP = 220, 44
# About the width of a character of a title, and what a box keeps free of them.
_CHAR, _PADDING = 7.2, 28


@dataclass(frozen=True, slots=True)
class Node:
    kind: str
    href: str
    title: str
    caption: str
    x: int = 0
    y: int = 0
    width: int = 0
    height: int = _HEIGHT

    @property
    def short_title(self) -> str:
        """A path is told by its end, and a subject often ends with one."""
        room = int((self.width - _PADDING) / _CHAR)
        if len(self.title) <= room:
            return self.title
        start = 0 if self.kind == "topic" else room // 3 if "/" in self.title else room - 1
        return f"{self.title[:start]}…{self.title[len(self.title) - (room - 1 - start) :]}"


@dataclass(frozen=True, slots=True)
class Picture:
    nodes: list[Node]
    paths: list[str]
    width: int
    height: int


def mail_drawn(found: Context) -> list[Message]:
    return [*found["ancestors"][-_ANCESTORS:], *found["replies"][:_REPLIES], *found["related"][:_OTHERS]]


def context(message: Message, found: Context, spelling: Mapping[str, str]) -> Picture:
    """What does not fit is stood for by a box that counts it, and leads to its list below the picture."""
    ancestors, replies = found["ancestors"][-_ANCESTORS:], found["replies"][:_REPLIES]
    chain, related = [*ancestors, message, *replies], found["related"][:_OTHERS]
    shared = {why["name"]: why["kind"] for one in related for why in one["why"][:2]}
    topics = list((shared or {topic["name"]: topic["kind"] for topic in found["topics"]}).items())
    first = next(iter(found["ancestors"]), message)
    columns = [
        _more(
            "ancestors",
            len(found["ancestors"]) - len(ancestors),
            "earlier",
            at_least=bool(first["in_reply_to"]),
        )
        | {one["id"]: _mail(one, "this" if one is message else "message") for one in chain}
        | _more(
            "replies",
            len(found["replies"]) - len(replies),
            "more in reply",
            at_least=len(found["replies"]) == SHOWN,
        ),
        {
            name: Node("topic", link("/topic", name=spelling[name]), spelling[name], kind)
            for name, kind in topics[:_OTHERS]
        }
        | _more("topics", len(topics) - _OTHERS, "more"),
        {one["id"]: _mail(one, "message") for one in related}
        | _more("related", len(found["related"]) - len(related), "more"),
    ]
    rows = max(map(len, columns))
    left, middle, right = (
        {
            name: replace(node, x=x, y=8 + row * _ROW + (rows - len(nodes)) * _ROW // 2, width=width)
            for row, (name, node) in enumerate(nodes.items())
        }
        for nodes, (x, width) in zip(columns, _COLUMNS, strict=True)
    )
    paths = [
        *([_down(left["#ancestors"], left[chain[0]["id"]])] if "#ancestors" in left else []),
        *(_down(left[parent], left[one["id"]]) for one in chain if (parent := one["in_reply_to"]) in left),
        *(_across(left[message["id"]], node) for node in middle.values()),
        *(
            _across(middle[why["name"]], right[one["id"]])
            for one in related
            for why in one["why"]
            if why["name"] in middle
        ),
    ]
    return Picture(
        [*left.values(), *middle.values(), *right.values()], paths, sum(_COLUMNS[-1]) + 1, rows * _ROW
    )


def dependencies(this: int, tasks: Mapping[int, Message], needs: Mapping[int, Sequence[int]]) -> Picture:
    """Each task stands to the right of all that it waits for. `tasks` is in the order of their seqs."""
    nodes: dict[int, Node] = {}
    columns, filled = _columns(list(tasks), needs), Counter[int]()
    for seq, message in tasks.items():
        task, column = message["task"], columns[seq]
        assert task
        state = "blocked" if "blocked_by" in task else task["state"].replace("_", " ")
        nodes[seq] = Node(
            f"{'this ' * (seq == this)}{task['state']}",
            f"/work/{seq}",
            message["subject"] or "(no subject)",
            " · ".join(
                filter(
                    None, (f"#{seq}", state, "superseded" * ("superseded_by" in message), task["assignee"])
                )
            ),
            1 + column * (_TASK_WIDTH + _TASK_GAP),
            8 + filled[column] * _ROW,
            _TASK_WIDTH,
        )
        filled[column] += 1
    paths = [_across(nodes[one], node) for seq, node in nodes.items() for one in needs[seq] if one in nodes]
    width = len(filled) * (_TASK_WIDTH + _TASK_GAP) - _TASK_GAP + 2
    return Picture(list(nodes.values()), paths, width, max(filled.values()) * _ROW)


def _columns(seqs: list[int], needs: Mapping[int, Sequence[int]]) -> dict[int, int]:
    """A task stands as near as it can to those that wait for it, so that few arrows pass behind other tasks."""
    columns: dict[int, int] = {}
    for seq in seqs:
        columns[seq] = 1 + max((columns.get(one, -1) for one in needs[seq]), default=-1)
    for seq in reversed(seqs):
        if waiting := [columns[one] for one in seqs if seq in needs[one]]:
            columns[seq] = min(waiting) - 1
    return columns


def _mail(message: Message, kind: str) -> Node:
    caption = f"{message['from']} · {message['kind']} · {times.age(message['age_seconds'])} ago"
    return Node(kind, f"/mail/{message['id']}#m{message['seq']}", gist(message), caption)


def _more(anchor: str, count: int, words: str, *, at_least: bool = False) -> dict[str, Node]:
    if count <= 0 and not at_least:
        return {}
    title = f"{count}{'+' * at_least} {words}" if count else "Earlier mail"
    return {
        f"#{anchor}": Node(
            "more",
            f"#{anchor}",
            title,
            "listed below" if count else "not yours to read, or not in the graph yet",
        )
    }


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
