"""How a button works. It posts `do=ACTION TARGET` to the page that it is on, and that page is then shown again.

A button with no target acts on the selection, which is the form's `ids`.
"""

import functools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from starlette.responses import Response

from postroom.core.errors import InvalidRequest, PostroomError, TryLater
from postroom.core.mailbox import rendering
from postroom.core.model import limits
from producer.console import drafts
from producer.console.rendering import template_global
from producer.console.visits import Handler, Visit, go, page

# It may give a response, to be sent in place of the page.
Run = Callable[[Visit, str], Awaitable[Response | None]]
Describe = Callable[[Visit, str], Awaitable[str]]


@dataclass(frozen=True, slots=True)
class Action:
    run: Run
    label: str
    # What the page says afterwards.
    done: str
    # What cannot be undone has this, and asks first. It is what the person should know, in paragraphs.
    warning: tuple[str, ...] = ()
    # Its targets are the seqs of messages.
    about_mail: bool = False
    # It uses up the text that was typed.
    takes_text: bool = False
    takes_addresses: bool = False
    for_operator: bool = False
    # For one that asks first about other things than mail: what a person knows its target as.
    describe: Describe | None = None


ACTIONS: dict[str, Action] = {}


@template_global
def action_named(name: str) -> Action:
    return ACTIONS[name]


async def by_name(_: Visit, target: str) -> str:
    return target


def acting_page(path: str) -> Callable[[Handler], Handler]:
    """Like `page`, for one that has buttons."""

    def register(handler: Handler) -> Handler:
        @functools.wraps(handler)
        async def act_and_show(visit: Visit) -> Response:
            if visit.request.method != "POST":
                # A page that refreshes itself must leave the news to the one that a person is led to.
                if not visit.is_refresh:
                    visit.done = name if (name := visit.take_note("done")) in ACTIONS else None
                return await handler(visit)
            try:
                await drafts.upload_files(visit)
                if response := await _act(visit):
                    return response
            except PostroomError as error:
                visit.error = error
            return await handler(visit)

        page(path, "GET", "POST")(act_and_show)
        return handler

    return register


async def _act(visit: Visit) -> Response | None:
    """Gives None to have the page shown with what was typed in it."""
    name, _, target = visit.form.get("do", "").partition(" ")
    if name == "stay":
        return None
    if not (action := ACTIONS.get(name)):
        raise InvalidRequest("This button is out of date. Reload the page, and try again.")
    if action.for_operator:
        visit.require_operator()
    targets = [target] if target else list(dict.fromkeys(visit.form.getlist("ids")))
    if not targets:
        raise InvalidRequest("Nothing is selected. Tick some rows first.")
    limits.check(visit.journal.settings, "max_page", "The number of rows selected", len(targets))
    if action.warning and "confirmed" not in visit.form:
        return await _ask_first(visit, name, targets)

    refused: dict[str, PostroomError] = {}
    for one in targets:
        try:
            if response := await action.run(visit, one):
                return response
        except PostroomError as error:
            refused[one] = error
            if isinstance(error, TryLater):
                refused |= dict.fromkeys(targets[targets.index(one) :], error)
                break
    if refused:
        visit.error = _summary(refused, len(targets))
        visit.form.setlist("ids", [] if target else list(refused))
        return await _ask_first(visit, name, list(refused)) if action.warning else None
    return _finish(visit, name)


def _finish(visit: Visit, name: str) -> Response | None:
    visit.form.poplist("ids")
    if ACTIONS[name].takes_text:
        visit.form.poplist("body")
    if drafts.is_begun(visit.form):
        visit.done = name
        return None
    return go_after(visit, name, visit.address)


def go_after(visit: Visit, name: str, address: str) -> Response:
    """Leads to a page that says that this action is done."""
    visit.notes["done"] = name
    return go(address)


async def _ask_first(visit: Visit, name: str, targets: list[str]) -> Response:
    action = ACTIONS[name]
    seqs = [int(one) for one in targets if action.about_mail and one.isdecimal() and len(one) < 14]
    # The page's own buttons and fields take the place of these. The rest goes through it unseen.
    own = {"do", "confirmed", "addresses", *(["body"] if action.takes_text else [])}
    return visit.show(
        "confirm.html",
        action=action,
        described=await action.describe(visit, targets[0]) if action.describe else None,
        messages=list((await rendering.by_seq(visit.call, seqs)).values()),
        names=await drafts.addresses(visit) if action.takes_addresses else [],
        carried=[(field, value) for field, value in visit.form.multi_items() if field not in own],
    )


def _summary(refused: dict[str, PostroomError], count: int) -> PostroomError:
    first = next(iter(refused.values()))
    if count == 1:
        return first
    by_reason: dict[str, list[str]] = {}
    for target, error in refused.items():
        by_reason.setdefault(error.detail, []).append(f"#{target}")
    reasons = " ".join(f"{', '.join(targets)}: {reason}" for reason, targets in by_reason.items())
    return PostroomError(f"Done for {count - len(refused)} of {count}. {reasons}", status=first.status)
