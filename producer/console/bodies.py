"""Bodies as HTML. A few characters of Markdown can ask for any amount of time or markup, so both are rationed."""

import asyncio
import functools
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markupsafe import Markup

from postroom.core.mailbox.responses import Message

# A message that needs more than any of these is shown as it was typed.
_LONGEST_MARKDOWN = 20_000
_MESSAGE_HTML_CHARS = 200_000
_MESSAGE_CPU_SECONDS = 0.5
# Once a page has used this much time, the rest of it is shown as typed. What does not fit in its size is cut.
_PAGE_CPU_SECONDS = 1.0
_PAGE_HTML_CHARS = 1_000_000
_CUT_CHARS = 1000

# One thread, since each busy one takes turns with the loop that gives acks.
_RENDERER = ThreadPoolExecutor(1, thread_name_prefix="markdown")


class _OutOfTime(Exception):
    pass


def _check_time(state: StateBlock | StateInline, *_: Any) -> bool:
    """A rule that matches nothing. It stands first, so the parser calls it at every line and special character."""
    if time.thread_time() > state.env["deadline"]:
        raise _OutOfTime
    return False


# Raw HTML stays text. An image would tell its host who read the message, and when.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable(["table", "strikethrough"])
    .disable("image")
)
_MARKDOWN.block.ruler.before(
    "table", "time", _check_time, {"alt": ["paragraph", "reference", "blockquote", "list"]}
)
_MARKDOWN.inline.ruler.before("text", "time", _check_time)


async def of_page(messages: Sequence[Message]) -> dict[int, Markup]:
    """By seq. The first is always whole, and the earlier ones have the first claim on the page."""
    return await asyncio.get_running_loop().run_in_executor(_RENDERER, _of_page, messages)


def _of_page(messages: Sequence[Message]) -> dict[int, Markup]:
    bodies: dict[int, Markup] = {}
    room, deadline = _PAGE_HTML_CHARS, time.thread_time() + _PAGE_CPU_SECONDS
    for message in messages:
        text = message["body"]
        parsed = len(text) <= _LONGEST_MARKDOWN and time.thread_time() < deadline
        html = (_markdown(text) if parsed else None) or _as_typed(text)
        if bodies and len(html) > room:
            html = _cut(message)
        bodies[message["seq"]] = html
        room -= len(html)
    return bodies


def _as_typed(text: str) -> Markup:
    return Markup('<pre class="plain" tabindex="0">{}</pre>').format(text)


def _cut(message: Message) -> Markup:
    start = _as_typed(message["body"][:_CUT_CHARS])
    if len(message["body"]) <= _CUT_CHARS:
        return start
    link = Markup('<p><a href="/mail/{id}#m{seq}">Read the rest</a></p>')
    return start + link.format(id=message["id"], seq=message["seq"])


@functools.lru_cache(maxsize=128)
def _markdown(text: str) -> Markup | None:
    lines = text.split("\n")
    # A table's short rows are padded to its width, so its cells can far outnumber its characters.
    if len(lines) * max(line.count("|") for line in lines) * 4 > _LONGEST_MARKDOWN:
        return None
    try:
        blocks = _MARKDOWN.parse(text, {"deadline": time.thread_time() + _MESSAGE_CPU_SECONDS})
    except _OutOfTime:
        return None
    links = [token for block in blocks for token in block.children or () if token.type == "link_open"]
    # Each use of a reference repeats its address and title.
    if sum(len(str(value)) for link in links for value in link.attrs.values()) > _MESSAGE_HTML_CHARS:
        return None
    for link in links:
        link.attrSet("rel", "noopener noreferrer nofollow")
    for block in blocks:
        block.attrs.pop("style", None)  # A table's alignment, which the content security policy would refuse.
    html = _MARKDOWN.renderer.render(blocks, _MARKDOWN.options, {})
    return Markup(html) if len(html) <= _MESSAGE_HTML_CHARS else None
