"""Declaring an operation. Its HTTP route and its MCP tool are both made from the declaration."""

import enum
import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

from postroom.core.config.settings import Settings
from postroom.core.database import failures
from postroom.core.errors import NotAllowed
from postroom.core.journal import scripts
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.journal.script import Reply, Result, ScriptCall
from postroom.core.model.fields import Request
from postroom.core.model.tokens import Caller

if TYPE_CHECKING:
    # Commands and workers import operations too, and most of them have no use for SQLAlchemy.
    from postroom.core.database.asynchronous import AsyncDatabase


class Who(enum.Enum):
    """Whose token an operation takes. Which mail an agent may then touch is for the access rule to say."""

    AGENT = enum.auto()
    OPERATOR = enum.auto()
    AGENT_OR_OPERATOR = enum.auto()


@dataclass(frozen=True)
class Call:
    """What every operation is given first: the journal, the database if there is one, and who is calling."""

    journal: AsyncJournal
    caller: Caller
    database: "AsyncDatabase | None" = field(default=None, kw_only=True)

    @property
    def settings(self) -> Settings:
        return self.journal.settings

    def require_database(self) -> "AsyncDatabase":
        """Raises SetupError, which says how to get one, in a deployment that names none."""
        if self.database is None:
            raise failures.unnamed()
        return self.database

    async def read(self, script: ScriptCall[Result]) -> Reply[Result]:
        """Run a script that changes nothing. It first checks an agent's token, as `change` does."""
        return await self.journal.read(script, self.caller)

    async def change(self, script: ScriptCall[Result]) -> Reply[Result]:
        """Run a script that may write. When this returns, what it wrote is on disk."""
        return await self.journal.change(script, self.caller)

    async def agent_name(self) -> str:
        """Raises NotAllowed unless the token is an agent's."""
        await self.require(Who.AGENT)
        return (await self.read(scripts.check_token())).result

    async def require(self, who: Who) -> None:
        """An agent's token is left for the operation's first script to check, which saves a round trip."""
        if who is Who.AGENT and self.caller.operator:
            raise NotAllowed(
                "The operator has no mailbox. Use the token of an agent: `postroom agent add NAME` makes one.",
                code="agent_required",
            )
        if who is Who.OPERATOR and not self.caller.operator:
            # A token that is nobody's gets its 401 here.
            await self.read(scripts.check_token())
            raise NotAllowed(
                "Only the operator may do this. Use the operator's token.", code="operator_required"
            )


AnyCall = TypeVar("AnyCall", bound=Call)
Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
ToolResult = Mapping[str, Any]


@dataclass(frozen=True)
class Image:
    """As the value of `image` in a tool's result, this reaches the model as an image."""

    data: bytes
    media_type: str


@dataclass(frozen=True)
class Tool:
    """How MCP offers an operation. By default the tool takes the operation's arguments, and gives its answer."""

    name: str
    # All that a model reads about the tool.
    description: str
    read_only: bool = False
    # Makes the result from the operation's answer, usually to spend fewer of a model's tokens.
    show: Callable[[Any], ToolResult] = dict
    # For a tool whose arguments differ from the route's: a function like an operation's, which calls the operation.
    run: Callable[..., Awaitable[Any]] | None = None


@dataclass(frozen=True)
class Operation(Generic[AnyCall, Arguments, Answer]):
    """Called like its function, after it has checked who is calling. `operation` explains the fields."""

    function: Callable[Concatenate[AnyCall, Arguments], Awaitable[Answer]]
    method: str
    path: str
    who: Who | Callable[..., Who]
    status: int
    waits: bool
    raw_body: bool
    tool: Tool | None

    @property
    def name(self) -> str:
        return self.function.__name__

    async def __call__(self, call: AnyCall, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        await call.require(self.who if isinstance(self.who, Who) else self.who(*args, **kwargs))
        return await self.function(call, *args, **kwargs)


def operation(
    route: str,
    *,
    who: Who | Callable[..., Who],
    status: int = 200,
    waits: bool = False,
    raw_body: bool = False,
    tool: Tool | None = None,
) -> Callable[
    [Callable[Concatenate[AnyCall, Arguments], Awaitable[Answer]]], Operation[AnyCall, Arguments, Answer]
]:
    """Declares an operation, at a `route` such as "POST /v1/messages/{id}/task".

    The function takes a Call, then each parameter of the path, then at most one Request. That comes from the query
    of a GET, and otherwise from the body. The return annotation documents the answer, and the docstring the route.
    The function's name is the route's `operationId`, which is public.

    `who` may be a function of those arguments. `status` is that of a success. An operation that `waits` is cancelled
    if its client goes away. One with a `raw_body` reads that itself, whatever its size, and takes its Request from the
    query.
    """
    method, path = route.split()
    return lambda function: Operation(function, method, path, who, status, waits, raw_body, tool)


def parameters(function: Callable[..., Any]) -> tuple[list[inspect.Parameter], inspect.Parameter | None]:
    """What an operation's function takes after its Call: the single values, and the Request if it has one."""
    values = list(inspect.signature(function).parameters.values())[1:]
    if values and inspect.isclass(values[-1].annotation) and issubclass(values[-1].annotation, Request):
        return values[:-1], values[-1]
    return values, None
