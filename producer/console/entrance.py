"""Signing in and out, and the stream that keeps a page live."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.responses import Response

from postroom.core.errors import NotAllowed, PostroomError
from postroom.core.journal.doorbell import EVERYONE
from postroom.core.model.tokens import Caller
from producer.api.streams import KEEP_ALIVE_SECONDS, EventStream
from producer.console import credentials
from producer.console.visits import Visit, go, page


@page("/")
async def home(visit: Visit) -> Response:
    return go("/mail?box=all" if visit.visitor and visit.visitor.agent["overseer"] else "/mail")


@page("/login", public=True)
async def sign_in_form(visit: Visit) -> Response:
    return visit.show("login.html", visitor=None, error=None)


@page("/login", "POST", public=True)
async def sign_in(visit: Visit) -> Response:
    caller = visit.journal.caller(visit.form.get("token", "").strip())
    if caller.operator:
        return await _admit(visit, await credentials.overseer(visit.call_as(caller)), caller)
    try:
        return await _admit(visit, await visit.call_as(caller).agent_name(), None)
    except NotAllowed as error:
        return visit.show("login.html", 403, visitor=None, error=error.detail)


@page("/login/{code}", public=True)
async def follow_link(visit: Visit) -> Response:
    if invited := await credentials.visitor(
        visit.journal, "link", visit.request.path_params["code"], drop=True
    ):
        return await _admit(visit, invited.agent["name"], invited.operator)
    error = "This link has been used, or is over five minutes old. `postroom console` makes a new one."
    return visit.show("login.html", 403, visitor=None, error=error)


async def _admit(visit: Visit, name: str, operator: Caller | None) -> Response:
    await credentials.visitor(visit.journal, "cookie", visit.cookie, drop=True)
    visit.cookie = await credentials.issue(visit.journal, "cookie", name, operator)
    return go("/")


@page("/logout", "POST")
async def sign_out(visit: Visit) -> Response:
    await credentials.visitor(visit.journal, "cookie", visit.cookie, drop=True)
    visit.cookie = secrets.token_urlsafe(32)
    return go("/login")


@page("/live")
async def live(visit: Visit) -> Response:
    return EventStream(_changes(visit))


async def _changes(visit: Visit) -> AsyncIterator[bytes]:
    """Says only that something changed. The page then asks for itself again, under the access rule."""
    doorbell = visit.journal.doorbell
    with doorbell.listening(EVERYONE) as bell, suppress(PostroomError):
        while not doorbell.closed:
            bell.clear()
            yield b"data: changed\n\n"
            if not await credentials.visitor(visit.journal, "cookie", visit.cookie):
                return
            await asyncio.sleep(1)
            with suppress(TimeoutError):
                await asyncio.wait_for(bell.wait(), KEEP_ALIVE_SECONDS)
