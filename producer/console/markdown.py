"""Markdown as agents write it, with paths, globs and tracebacks that they did not quote.

A few characters of it can ask for any amount of time or markup, so both are rationed.
"""

import functools
import math
import re
import time
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

_LONGEST_MARKDOWN = 20_000
_MESSAGE_HTML_CHARS = 200_000
_MESSAGE_CPU_SECONDS = 0.5

# Underscores are always part of a name. Stars and tildes are if they touch a slash, follow an underscore, start an
# extension, or stand inside a word.
_IN_A_NAME = re.compile(r"_++|(?<=[/\\_])[*~]++|[*~]++(?=[/\\]|\.\w)|(?<=[A-Za-z0-9])[*~]++(?=[A-Za-z0-9])")
_INDENTED_LINE = re.compile(r"\n(?:  |\t)")


class _OutOfTime(Exception):
    pass


def _check_time(state: StateBlock | StateInline, *_: Any) -> bool:
    """A rule that matches nothing. It stands first, so the parser calls it at every line and special character."""
    if time.thread_time() > state.env["deadline"]:
        raise _OutOfTime
    return False


def _keep_names_whole(state: StateInline, silent: bool) -> bool:
    if not (found := _IN_A_NAME.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _keep_indentation(state: StateCore) -> None:
    """A paragraph with an indented line, such as a traceback, becomes a block of code."""
    lines = state.src.split("\n")
    for place in reversed(range(len(state.tokens))):
        opening = state.tokens[place]
        if (
            opening.type == "paragraph_open"
            and not opening.level
            and _INDENTED_LINE.search(state.tokens[place + 1].content)
        ):
            first, end = opening.map or (0, 0)
            code = Token("code_block", "code", 0, content="\n".join(lines[first:end]), block=True)
            state.tokens[place : place + 3] = [code]


# Raw HTML stays text. An image would tell its host who read the message, and when. An escape or an entity would change
# a Windows path, a regular expression or an address.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable(["table", "strikethrough"])
    .disable(["image", "escape", "entity"])
)
_MARKDOWN.block.ruler.before(
    "table", "time", _check_time, {"alt": ["paragraph", "reference", "blockquote", "list"]}
)
_MARKDOWN.core.ruler.after("block", "indentation", _keep_indentation)
_MARKDOWN.inline.ruler.before("text", "time", _check_time)
_MARKDOWN.inline.ruler.before("strikethrough", "names", _keep_names_whole)


def html(text: str) -> Markup | None:
    """None for a text that would need too much time or markup. Run it in a thread."""
    return _html(text) if len(text) <= _LONGEST_MARKDOWN else None


@functools.lru_cache(maxsize=128)
def _html(text: str) -> Markup | None:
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
    rendered = _MARKDOWN.renderer.render(blocks, _MARKDOWN.options, {})
    # These may scroll, which must work from a keyboard. No text of a message can look like them, since it is escaped.
    rendered = rendered.replace("<pre>", '<pre tabindex="0">').replace("<table>", '<table tabindex="0">')
    return Markup(rendered) if len(rendered) <= _MESSAGE_HTML_CHARS else None


@functools.lru_cache(maxsize=2048)
def plain(preview: str) -> str:
    """The words of a short text, without its Markdown."""
    blocks = (_words(block) for block in _MARKDOWN.parse(preview, {"deadline": math.inf}))
    return " · ".join(filter(None, blocks))


def _words(block: Token) -> str:
    parts = (" " if part.type.endswith("break") else part.content for part in block.children or [block])
    return " ".join("".join(parts).split())
