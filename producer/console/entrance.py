"""Signing in and out, and the stream that keeps a page live."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.responses import Response

from postroom.core.errors import NotAllowed, PostroomError
from postroom.core.journal.doorbell import EVERYONE
from postroom.core.model.tokens import Caller
from producer.api.streams import KEEP_ALIVE_SECONDS, EventStream
from producer.console import credentials
from producer.console.visits import Visit, go, page

# A browser takes a second slash, or a backslash, for the start of another host's address.
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")


@page("/login", public=True)
async def sign_in_form(visit: Visit) -> Response:
    return visit.show("login.html", visitor=None, refusal=None)


@page("/login", "POST", public=True)
async def sign_in(visit: Visit) -> Response:
    caller = visit.journal.caller(visit.form.get("token", "").strip())
    if caller.operator:
        return await _admit(visit, await credentials.overseer(visit.call_as(caller)), caller)
    try:
        return await _admit(visit, await visit.call_as(caller).agent_name(), None)
    except NotAllowed as error:
        return visit.show("login.html", 403, visitor=None, refusal=error.detail)


@page("/login/{code}", public=True)
async def follow_link(visit: Visit) -> Response:
    # A mail scanner or a browser may only be looking ahead, which must not use the link up.
    if visit.request.method == "HEAD" or "prefetch" in visit.request.headers.get("sec-purpose", ""):
        return Response(status_code=204)
    if invited := await credentials.visitor(
        visit.journal, "link", visit.request.path_params["code"], drop=True
    ):
        return await _admit(visit, invited.agent["name"], invited.operator)
    refusal = "This link has been used, or is over five minutes old. `postroom console` makes a new one."
    return visit.show("login.html", 403, visitor=None, refusal=refusal)


async def _admit(visit: Visit, name: str, operator: Caller | None) -> Response:
    await credentials.visitor(visit.journal, "cookie", visit.cookie, drop=True)
    visit.cookie = await credentials.issue(visit.journal, "cookie", name, operator)
    wanted = visit.take_note("wanted")
    return go(wanted if _OWN_PAGE.fullmatch(wanted) else "/")


@page("/logout", "POST", public=True)
async def sign_out(visit: Visit) -> Response:
    """The cookie keeps its value, which now stands for nobody, so that another tab's Sign out passes too."""
    await credentials.visitor(visit.journal, "cookie", visit.cookie, drop=True)
    return go("/login")


@page("/asked")
async def asked(visit: Visit) -> Response:
    """Only the frame, with its count of what waits for the visitor. A page with no live part asks for this."""
    return visit.show("base.html")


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
