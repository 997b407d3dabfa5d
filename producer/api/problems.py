"""Every error as an RFC 9457 problem."""

from http import HTTPStatus

import orjson
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from postroom.core.errors import PostroomError

UNEXPECTED = "Postroom failed in a way that it did not expect. The producer's log has the cause."
_DETAILS = {
    404: "There is no such route. /docs lists them.",
    405: "This route does not take that method. /docs lists what it takes.",
}


class Problem(TypedDict):
    title: str
    status: int
    code: str
    detail: str


def problem(error: PostroomError) -> Response:
    headers = {}
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if error.status in (429, 503):
        headers["Retry-After"] = str(error.extra.get("retry_after", 1))
    if error.status == 416:
        headers["Content-Range"] = f"bytes */{error.extra['size']}"
    content = {
        "type": "about:blank",
        "title": HTTPStatus(error.status).phrase,
        "status": error.status,
        "code": error.code,
        "detail": error.detail,
        **error.extra,
    }
    return Response(orjson.dumps(content), error.status, headers, "application/problem+json")


async def handle(request: Request, error: Exception) -> Response:
    if isinstance(error, PostroomError):
        return problem(error)
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        detail = _DETAILS.get(error.status_code, error.detail)
        response = problem(PostroomError(detail, code=code, status=error.status_code))
        response.headers.update(error.headers or {})
        return response
    return unexpected()


def unexpected() -> Response:
    return problem(PostroomError(UNEXPECTED))


def install(app: FastAPI) -> None:
    for kind in (PostroomError, HTTPException, Exception):
        app.add_exception_handler(kind, handle)
