"""What every page does around its work: the cookie, the CSRF check, the headers, and errors as pages."""

import asyncio
import hmac
import logging
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from starlette.datastructures import MultiDict, UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from postroom.core.errors import NotAllowed, PostroomError, TryLater, Unconfirmed
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.model import tokens
from postroom.core.model.tokens import Caller
from postroom.core.work import workload
from postroom.core.work.scripts import Asked
from producer.api import problems
from producer.console import credentials, forms, rendering
from producer.console.credentials import Visitor
from producer.services import ServiceCall, Services

log = logging.getLogger("postroom.console")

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
_PATIENCE_SECONDS = 5
_NOTE_SECONDS = 600


@dataclass
class Visit:
    request: Request
    services: Services
    # Everyone has one, since the sign-in form needs a CSRF token too. Signing in replaces it.
    cookie: str
    visitor: Visitor | None = None
    asked: Asked | None = None
    form: MultiDict = field(default_factory=MultiDict)
    files: list[UploadFile] = field(default_factory=list)
    # What became of the form that was sent. The page shows either, above what it would show anyway.
    error: PostroomError | None = None
    done: str | None = None
    # What to keep in the browser for a later page, by name. An empty value drops it.
    notes: dict[str, str] = field(default_factory=dict)

    @property
    def journal(self) -> AsyncJournal:
        return self.services.journal

    @property
    def me(self) -> Visitor:
        assert self.visitor
        return self.visitor

    @property
    def call(self) -> ServiceCall:
        """For an operation, as the visitor's agent."""
        return self.call_as(self.me.caller)

    @property
    def operator_call(self) -> ServiceCall:
        return self.call_as(self.require_operator())

    @property
    def query(self) -> dict[str, str]:
        return {name: value for name, value in self.request.query_params.items() if value.strip()}

    @property
    def address(self) -> str:
        query = self.request.url.query
        return quote(self.request.scope["path"], safe="/:@") + (f"?{query}" if query else "")

    @property
    def is_refresh(self) -> bool:
        """Whether a page's script asks, and not a person."""
        headers = self.request.headers
        return "postroom-refresh" in headers or headers.get("accept") == "text/event-stream"

    @property
    def csrf(self) -> str:
        return tokens.digest(f"csrf {self.cookie}")

    def came_since_opening(self, seq: int) -> bool:
        """Whether a question is newer than all that waited when the page which now refreshes itself was opened."""
        newest_then = self.request.headers.get("postroom-refresh", "")
        return newest_then.isdecimal() and seq > int(newest_then[:13])

    def require_operator(self) -> Caller:
        if not self.me.operator:
            raise NotAllowed(
                "Only the operator may do this. `postroom console` signs you in as the operator."
            )
        return self.me.operator

    def call_as(self, caller: Caller) -> ServiceCall:
        return self.services.call(caller)

    def take_note(self, name: str) -> str:
        """What an earlier page put in `notes`. The browser can change it, so it is input like any other."""
        if note := unquote(self.request.cookies.get(f"{_cookie_name(self.services)}-{name}", "")):
            self.notes.setdefault(name, "")
        return note

    def show(self, template: str, status: int | None = None, /, **values: Any) -> Response:
        shared = {
            "visitor": self.visitor,
            "asked": self.asked,
            "csrf": self.csrf,
            "path": self.request.url.path,
            "query": self.query,
            "form": self.form,
            "posted": self.request.method == "POST",
            "error": self.error,
            "done": self.done,
        }
        status = status or (self.error.status if self.error else 200)
        return HTMLResponse(rendering.render(template, shared | values), status)


Handler = Callable[[Visit], Awaitable[Response]]


def go(path: str) -> Response:
    return RedirectResponse(path, 303)


def page(path: str, *methods: str, public: bool = False) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        async def endpoint(request: Request) -> Response:
            return await serve(request, handler, public=public)

        ROUTES.append(Route(path, endpoint, methods=methods or ["GET"], include_in_schema=False))
        return handler

    return register


async def serve(request: Request, handler: Handler, *, public: bool) -> Response:
    services: Services = request.app.state.services
    name = _cookie_name(services)
    brought = request.cookies.get(name)
    visit = Visit(request, services, brought or secrets.token_urlsafe(32))
    try:
        await _admit(visit, public=public)
        response = await handler(visit) if public or visit.visitor else _to_sign_in(visit)
    except PostroomError as error:
        # That a change may have been stored matters more than that its page then failed too.
        visit.error = visit.error if isinstance(visit.error, Unconfirmed) else error
        response = visit.show("error.html")
    except Exception:
        log.exception("page_failed page=%s", handler.__name__)
        visit.error = PostroomError(problems.UNEXPECTED)
        response = visit.show("error.html")
    finally:
        for file in visit.files:
            await file.close()
    for header, value in _HEADERS.items():
        response.headers.setdefault(header, value)
    guarded: dict[str, Any] = {"httponly": True, "samesite": "lax", "secure": request.url.scheme == "https"}
    if visit.cookie != brought:
        response.set_cookie(name, visit.cookie, **guarded)
    for note, value in visit.notes.items():
        response.set_cookie(f"{name}-{note}", quote(value, safe=""), _NOTE_SECONDS if value else 0, **guarded)
    return response


def _cookie_name(services: Services) -> str:
    """Browsers share cookies between ports, and one machine may run several stacks."""
    return f"postroom-{services.journal.id[:8]}"


async def _admit(visit: Visit, *, public: bool) -> None:
    if visit.request.method != "POST":
        return await _recognise(visit)
    try:
        await _recognise(visit)
    finally:
        # Even with the journal down, so that the error page can give back what was typed.
        visit.form, visit.files = await forms.read(
            visit.request, visit.journal.settings, with_files=bool(visit.visitor)
        )
    if not (public or visit.visitor):
        raise NotAllowed("Your sign-in has ended, so this was not done. Sign in again.", status=401)
    # A page on another port of this host can set our cookie, and so know its token. It cannot forge this header.
    foreign = visit.request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none")
    if foreign or not hmac.compare_digest(visit.form.pop("csrf", "").encode(), visit.csrf.encode()):
        raise NotAllowed(
            "This form is out of date, or came from another site. Go back, reload and try again.", code="csrf"
        )
    return None


async def _recognise(visit: Visit) -> None:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            visit.visitor = await credentials.visitor(visit.journal, "cookie", visit.cookie)
            if visit.visitor:
                visit.asked = await workload.asked_of_caller(visit.call)
    except (TimeoutError, TryLater) as error:
        # Nobody can be known for the operator now, so this names no process and no file.
        raise TryLater(
            "The journal does not answer, so no mail can be read or sent. "
            "`postroom status` says where its log is and how to restart it.",
            code="journal_down",
        ) from error


def _to_sign_in(visit: Visit) -> Response:
    if not visit.is_refresh:
        visit.notes["wanted"] = visit.address
    return go("/login")
