"""An operation as a FastAPI route. FastAPI binds and documents its arguments, once they are admitted."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.datastructures import MutableHeaders

from postroom.core.errors import InvalidRequest, PostroomError
from postroom.core.model import fields
from postroom.core.operation import Operation, parameters
from producer.api import admission
from producer.api.lingering import Lingering
from producer.api.problems import Problem, problem
from producer.services import ServiceCall

T = TypeVar("T")

_PROBLEM = {"model": Problem, "description": "An RFC 9457 problem, as application/problem+json."}
_RAW_BODY = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class _Admitted(Request):
    """A request whose body has been read and parsed, for FastAPI to bind."""

    def __init__(self, request: Request, call: ServiceCall, given: dict[str, Any]) -> None:
        MutableHeaders(scope=request.scope)["content-type"] = "application/json"
        super().__init__(request.scope, request.receive)
        self.call, self._given = call, given

    async def body(self) -> bytes:
        # FastAPI only looks at whether there is one. An empty body means an empty object.
        return b"{}"

    async def json(self) -> dict[str, Any]:
        return self._given


class OperationRoute(APIRoute):
    def __init__(self, operation: Operation[Any, ..., Any], tag: str) -> None:
        self.operation = operation
        self._values, request = parameters(operation.function)
        self._model: type[fields.Request] | None = request.annotation if request else None
        self._model_name = request.name if request else ""
        # A DELETE takes its fields either way, since some clients and proxies drop its body.
        self._takes_query = bool(self._model) and (
            operation.method in ("GET", "DELETE") or operation.raw_body
        )
        self._takes_body = bool(self._model) and operation.method != "GET" and not operation.raw_body

        async def endpoint(**bound: Any) -> Response:
            return await self._run(**bound)

        endpoint.__signature__ = inspect.Signature(list(self._parameters()))  # type: ignore[attr-defined]
        gives = inspect.signature(operation.function).return_annotation
        streams = issubclass(gives, Response)
        super().__init__(
            operation.path,
            endpoint,
            methods=[operation.method],
            name=operation.name,
            description=inspect.getdoc(operation.function),
            generate_unique_id_function=lambda route: route.name,
            tags=[tag],
            status_code=operation.status,
            response_model=None if streams else gives,
            response_class=gives if streams else JSONResponse,
            responses={"4XX": _PROBLEM, "5XX": _PROBLEM},
            openapi_extra={"requestBody": _RAW_BODY} if operation.raw_body else None,
        )

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        bind_and_run = super().get_route_handler()

        async def handle(request: Request) -> Response:
            call = admission.call_of(request, request.app.state.services)
            given = await admission.admit(
                request, call, query=self._takes_query, body=self._takes_body, raw=self.operation.raw_body
            )
            try:
                return await bind_and_run(_Admitted(request, call, given))
            except RequestValidationError as error:
                await admission.check_token(call)
                raise InvalidRequest(fields.explain(map(_by_field, error.errors()))) from None

        async def handle_raw(request: Request) -> Response:
            try:
                return await handle(request)
            except PostroomError as error:
                return Lingering(problem(error))

        return handle_raw if self.operation.raw_body else handle

    def _parameters(self) -> Iterator[inspect.Parameter]:
        """The signature that FastAPI reads. `_run` takes these arguments."""
        keyword = inspect.Parameter.KEYWORD_ONLY
        yield inspect.Parameter("http", keyword, annotation=Request)
        yield from (value.replace(kind=keyword) for value in self._values)
        if self._takes_query:
            yield inspect.Parameter("query", keyword, annotation=Annotated[self._model, Query()])
        if self._model and self._takes_body:
            if _may_be_empty(self._model):
                yield inspect.Parameter("body", keyword, annotation=self._model | None, default=None)
            else:
                yield inspect.Parameter("body", keyword, annotation=self._model)

    async def _run(
        self,
        *,
        http: _Admitted,
        query: fields.Request | None = None,
        body: fields.Request | None = None,
        **values: Any,
    ) -> Response:
        if query and body:
            body = body.model_copy(update=query.model_dump(exclude_defaults=True))
        if self._model:
            values[self._model_name] = body or query
        work = self.operation(http.call, **values)
        result = await (_while_connected(http, work) if self.operation.waits else work)
        return result if isinstance(result, Response) else answer(result, self.operation.status)


def answer(content: object, status: int = 200) -> Response:
    """Sent as it is: a route's `response_model` documents the shape, and does not check it again."""
    return Response(orjson.dumps(content), status, media_type="application/json")


def _may_be_empty(model: type[fields.Request]) -> bool:
    try:
        model.model_validate({})
    except ValidationError:
        return False
    return True


def _by_field(error: dict[str, Any]) -> dict[str, Any]:
    """FastAPI starts an error's location with `query`, `body`, `path` or `header`. Only a field's name is kept."""
    source, *place = error["loc"]
    return error | {"loc": place if source in ("query", "body") else ()}


async def _while_connected(request: Request, work: Awaitable[T]) -> T:
    """A wait whose client has gone must stop, or the mail that it found would count as seen."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise InvalidRequest("The client closed the connection.", status=400)
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
