"""What every page does around its work: the cookie, the CSRF check, the headers, and errors as pages."""

import hmac
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from postroom.core.errors import NotAllowed, PostroomError
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.model import tokens
from postroom.core.model.tokens import Caller
from producer.api.admission import bounded_body
from producer.console import credentials, rendering
from producer.console.credentials import Visitor
from producer.services import ServiceCall, Services

ROUTES: list[Route] = []
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class Visit:
    request: Request
    services: Services
    # Everyone has one, since the sign-in form needs a CSRF token too. Signing in replaces it.
    cookie: str
    visitor: Visitor | None = None
    form: dict[str, str] = field(default_factory=dict)

    @property
    def journal(self) -> AsyncJournal:
        return self.services.journal

    @property
    def call(self) -> ServiceCall:
        """For an operation, as the visitor's agent."""
        assert self.visitor
        return self.call_as(self.visitor.caller)

    @property
    def operator_call(self) -> ServiceCall:
        if not (self.visitor and self.visitor.operator):
            raise NotAllowed(
                "This page is the operator's. Run `postroom console` to sign in as the operator."
            )
        return self.call_as(self.visitor.operator)

    @property
    def query(self) -> dict[str, str]:
        return {name: value for name, value in self.request.query_params.items() if value.strip()}

    @property
    def csrf(self) -> str:
        return tokens.digest(f"csrf {self.cookie}")

    def call_as(self, caller: Caller) -> ServiceCall:
        return self.services.call(caller)

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        shared = {"visitor": self.visitor, "csrf": self.csrf, "query": self.query, "form": self.form}
        return HTMLResponse(
            rendering.render(template, {**shared, "path": self.request.url.path, **values}), status
        )


Handler = Callable[[Visit], Awaitable[Response]]


def go(path: str) -> Response:
    return RedirectResponse(path, 303)


def page(path: str, method: str = "GET", *, public: bool = False) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        async def endpoint(request: Request) -> Response:
            return await _serve(request, handler, public=public)

        ROUTES.append(Route(path, endpoint, methods=[method], include_in_schema=False))
        return handler

    return register


async def _serve(request: Request, handler: Handler, *, public: bool) -> Response:
    services: Services = request.app.state.services
    # Browsers share cookies between ports, and one machine may run several stacks.
    name = f"postroom-{services.journal.id[:8]}"
    brought = request.cookies.get(name)
    visit = Visit(request, services, brought or secrets.token_urlsafe(32))
    try:
        visit.visitor = await credentials.visitor(visit.journal, "cookie", visit.cookie)
        if request.method == "POST":
            await _read_form(visit)
            if not (public or visit.visitor):
                raise NotAllowed("Your sign-in has ended, so this was not done. Sign in again.", status=401)
        response = await handler(visit) if public or visit.visitor else go("/login")
    except PostroomError as error:
        response = visit.show("error.html", error.status, error=error)
    for header, value in _HEADERS.items():
        response.headers.setdefault(header, value)
    if visit.cookie != brought:
        response.set_cookie(
            name, visit.cookie, httponly=True, samesite="lax", secure=request.url.scheme == "https"
        )
    return response


async def _read_form(visit: Visit) -> None:
    text = (await bounded_body(visit.request, visit.journal.settings)).decode(errors="replace")
    # A browser sends every line break as CRLF.
    visit.form = {
        name: value.replace("\r\n", "\n") for name, value in parse_qsl(text, keep_blank_values=True)
    }
    # A page on another port of this host can set our cookie, and so know its token. It cannot forge this header.
    foreign = visit.request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none")
    if foreign or not hmac.compare_digest(visit.form.pop("csrf", "").encode(), visit.csrf.encode()):
        raise NotAllowed(
            "This form is out of date, or came from another site. Go back, reload and try again.", code="csrf"
        )
