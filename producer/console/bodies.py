"""The bodies of a page as HTML, within the time and the size that one page may take."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from markupsafe import Markup

from postroom.core.mailbox.responses import Message
from producer.console import markdown

# Once a page has used this much time, the rest of it is shown as typed. What does not fit in its size is cut.
_PAGE_CPU_SECONDS = 1.0
_PAGE_HTML_CHARS = 1_000_000
_CUT_CHARS = 1000

# One thread, since each busy one takes turns with the loop that gives acks.
_RENDERER = ThreadPoolExecutor(1, thread_name_prefix="markdown")


async def of_page(messages: Sequence[Message]) -> dict[int, Markup]:
    """By seq. The first is always whole, and the earlier ones have the first claim on the page."""
    return await asyncio.get_running_loop().run_in_executor(_RENDERER, _of_page, messages)


def _of_page(messages: Sequence[Message]) -> dict[int, Markup]:
    bodies: dict[int, Markup] = {}
    room, deadline = _PAGE_HTML_CHARS, time.thread_time() + _PAGE_CPU_SECONDS
    for message in messages:
        text = message["body"]
        html = (markdown.html(text) if time.thread_time() < deadline else None) or _as_typed(text)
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
