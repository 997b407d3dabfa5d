"""Calling a Lua script as a typed Python function."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar

import orjson

from postroom.core.errors import from_problem
from postroom.core.journal import linker
from postroom.core.model.naming import AS_STORED, Naming

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Script(Generic[Arguments, Result]):
    """Calling it runs nothing yet: it gives the ScriptCall that a journal then runs."""

    def __init__(self, path: str, signature: Callable[Arguments, Result]) -> None:
        self.path = path
        self.signature = signature

    def __call__(self, *texts: Arguments.args, **args: Arguments.kwargs) -> "ScriptCall[Result]":
        return ScriptCall(self, texts, args)

    @functools.cached_property
    def linked(self) -> linker.Linked:
        return linker.link(self.path)


@dataclass(slots=True)
class ScriptCall(Generic[Result]):
    script: Script[..., Result]
    texts: tuple[Any, ...]
    args: dict[str, Any]

    def arguments(self, prefix: str, journal_id: str, **more: Any) -> tuple[Any, ...]:
        """The script's ARGV. `more` is what `lib/run.lua` reads, such as the caller's token."""
        return prefix, journal_id, orjson.dumps(without_nones(self.args | more)), *self.texts

    def decode(self, raw: bytes) -> "Reply[Result]":
        """A refusal is raised, as the error that its status calls for."""
        # A damaged byte in one text must not hide the rest of a page. `verify` names the message.
        reply = orjson.loads(raw.decode(errors="replace"))
        if "problem" in reply:
            raise from_problem(reply["problem"])
        naming = Naming(reply["project"], frozenset(reply["humans"])) if "project" in reply else AS_STORED
        return Reply(reply.get("result"), reply["now"], reply.get("ample_at"), naming)


@dataclass(slots=True)
class Reply(Generic[Result]):
    result: Result
    # The journal's clock.
    now_ms: int
    # The seq at which the script found ample memory, if it looked. See `lib/room.lua`.
    ample_at: int | None
    # How the result's names, which are as stored, are to be shown to the caller.
    naming: Naming


def script(path: str) -> Callable[[Callable[Arguments, Result]], Script[Arguments, Result]]:
    """Declares the script at `path`, under `postroom/core`, by a function with no body.

    Keyword arguments reach Lua in the table `args`, where None and an omitted argument are both nil. Positional ones
    are texts, which are not encoded as JSON and reach it from `ARGV[4]` on.

    Lua has only one empty table, so an empty list arrives as an empty dict. Type each list in a result as a
    Sequence: mypy then makes you copy it with `list()` before it goes into an answer.
    """
    return lambda signature: Script(path, signature)


def without_nones(fields: dict[str, Any]) -> dict[str, Any]:
    """Lua reads JSON's null as a true value, so what is absent must be left out."""
    return {name: value for name, value in fields.items() if value is not None}
