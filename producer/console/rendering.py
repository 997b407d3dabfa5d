"""Templates. Others' text becomes markup only in `highlight`, and in `markdown.py`."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from postroom.core.mailbox.responses import Message
from postroom.core.model import times
from producer.console import markdown

_PLAIN_WORDS = {
    "and",
    "are",
    "for",
    "from",
    "how",
    "not",
    "that",
    "the",
    "this",
    "was",
    "what",
    "why",
    "with",
}


def highlight(text: str, query: str) -> Markup:
    """Marks the query's words, and the longer words that start with them."""
    asked = set(re.findall(r"\w+", query.lower())) - _PLAIN_WORDS
    words = sorted((word for word in asked if len(word) > 2 or not word.isascii()), key=len)
    if not words:
        return escape(text)
    parts = re.split(rf"(\b(?:{'|'.join(map(re.escape, reversed(words)))})\w*)", text, flags=re.IGNORECASE)
    return Markup().join(
        Markup("<mark>{}</mark>").format(part) if n % 2 else part for n, part in enumerate(parts)
    )


def with_code(text: str) -> Markup:
    """One of Postroom's own sentences, whose commands stand between backticks."""
    return Markup().join(
        Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(text.split("`"))
    )


def gist(message: Message) -> str:
    """What tells a message from the others of its thread: its subject, or the start of its body if it is a reply."""
    start = markdown.plain(message.get("preview") or message.get("body", "")[:200])
    return (
        (start if message["subject"].startswith("Re: ") else "")
        or message["subject"]
        or start
        or "(no subject)"
    )


def link(path: str, query: Mapping[str, Any] | None = None, **more: Any) -> str:
    fields = urlencode({name: value for name, value in {**(query or {}), **more}.items() if value})
    return f"{path}?{fields}" if fields else path


_templates = Environment(
    loader=PackageLoader("producer.console"),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(highlight=highlight, with_code=with_code, age=times.age, plain=markdown.plain)
_templates.globals.update(link=link, gist=gist)
Function = TypeVar("Function", bound=Callable[..., Any])


def template_global(function: Function) -> Function:
    """Lets the templates call it by its name."""
    _templates.globals[function.__name__] = function
    return function


def render(template: str, values: Mapping[str, Any]) -> str:
    return _templates.get_template(template).render(values)
