"""The journal's Lua scripts. Each file in `lua/` is one operation, run after the shared `lua/lib/`."""

import functools
import hashlib
import re
from dataclasses import dataclass
from importlib import resources
from typing import Any

import orjson

from postroom.core.errors import from_problem

# In the order that they depend on each other.
_LIBRARY = (
    "keys",
    "base",
    "room",
    "deliveries",
    "ranges",
    "apply",
    "access",
    "views",
    "notices",
    "tasks",
    "marks",
    "leases",
    "wakes",
    "jobs",
)

_DEFINITION = re.compile(r"^local (?:function )?([\w, ]+)", re.MULTILINE)
# Comments, strings and fields are matched only to be passed over.
_NAME = re.compile(r"--.*|'(?:\\.|[^'\\])*'|(?<!\.)\.\w+|(\w+)")


@dataclass(frozen=True, slots=True)
class Script:
    source: str
    sha: str


@dataclass(frozen=True, slots=True)
class Reply:
    """A script's result. Lua has one empty table, so an empty list arrives as an empty dict."""

    result: Any
    now_ms: int


@functools.cache
def _read(name: str) -> str:
    return resources.files(__package__).joinpath("lua", *f"{name}.lua".split("/")).read_text("utf-8")


@functools.cache
def script(name: str) -> Script:
    main = f"local function operation()\n{_read(name)}end\n{_read('lib/run')}"
    # With allow-oom a full journal still serves reads and marks; `check_room` is what refuses new mail.
    source = f"#!lua flags=allow-oom\n{_needed_by(main)}\n{main}"
    return Script(source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest())


def _needed_by(main: str) -> str:
    """The library's paragraphs that `main` uses. Lua makes every function anew at each call, which adds up."""
    library = "\n".join(_read(f"lib/{part}") for part in _LIBRARY)
    used, kept = set(_NAME.findall(main)), []
    # A paragraph can only use those before it, so one pass from the end finds them all.
    for paragraph in reversed(re.split(r"\n\n(?=\S)", library)):
        defined = _NAME.findall(" ".join(_DEFINITION.findall(paragraph)))
        if not defined or used.intersection(filter(None, defined)):
            kept.append(paragraph)
            used.update(_NAME.findall(paragraph))
    return "\n".join(reversed(kept))


def without_nones(fields: dict[str, Any]) -> dict[str, Any]:
    """Lua reads JSON's null as a true value, so what is absent must be left out."""
    return {name: value for name, value in fields.items() if value is not None}


def encode(args: dict[str, Any]) -> bytes:
    return orjson.dumps(without_nones(args))


def decode(raw: bytes) -> Reply:
    """The reply of a script. A refusal is raised."""
    try:
        reply = orjson.loads(raw)
    except orjson.JSONDecodeError:
        # A damaged byte in one text must not hide the rest of a page. `verify` names the message.
        reply = orjson.loads(raw.decode(errors="replace"))
    if "problem" in reply:
        raise from_problem(reply["problem"])
    return Reply(reply.get("result"), reply["now"])
