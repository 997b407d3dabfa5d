"""Running a script again with the old mail that it lacks. `cold/lib/loans.lua` is the other side."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from postroom.core.errors import PostroomError, SetupError, TryLater
from postroom.core.journal.script import Result, ScriptCall

T = TypeVar("T")
Need = dict[str, Any]

NEED_COLD = "need_cold"
_MOST_STALE = 30


@dataclass
class Loan:
    """What one call of a script has asked for so far, and what the database has given."""

    began: int
    # By a name that tells each from the others. `served` has the names of those that `rows` and `answers` cover.
    needs: dict[str, Need] = field(default_factory=dict)
    served: set[str] = field(default_factory=set)
    # The journal's last move, when the script last ran.
    wanted_version: int = 0
    # The database's last move when it was read, and the journal's move before that one.
    version: int = 0
    base: int = 0
    rows: dict[str, dict[str, Any]] = field(default_factory=dict)
    answers: dict[str, Any] = field(default_factory=dict)
    size: int = 0
    stale: int = 0

    def add(self, refusal: PostroomError) -> None:
        need, self.wanted_version = refusal.extra["need"], refusal.extra["version"]
        name = need.get("name") or str((need.get("wanted") or need["ids"])[0])
        if refusal.extra["wrote"]:
            raise PostroomError(f"A script asked for old mail after it had written an event ({name}).")
        if refusal.extra.get("newer"):
            raise newer_database()
        if self.served and self.version < self.wanted_version:
            self.stale += 1
            if self.stale > _MOST_STALE:
                raise TryLater("Old mail moved too often during this read. Try again.", code="journal_busy")
        elif name in self.served:
            raise PostroomError(f"A script asked twice for the same old mail ({name}).")
        else:
            for spent in [
                name
                for name, one in self.needs.items()
                if "name" in one and name not in refusal.extra["used"]
            ]:
                del self.needs[spent], self.answers[spent]
                self.served.discard(spent)
        self.needs[name] = need

    def lent_to(self, call: ScriptCall[Result]) -> ScriptCall[Result]:
        lent = {name: getattr(self, name) for name in ("began", "version", "base", "rows", "answers")}
        return replace(call, args=call.args | {"loan": lent})


def run(
    attempt: Callable[[ScriptCall[Result]], T],
    call: ScriptCall[Result],
    refusal: PostroomError,
    serve: Callable[[Loan], None] | None,
) -> T:
    """Goes on with a call that has met `refusal`. `serve` fills a loan from the database, if there is one."""
    loan = Loan(refusal.extra["began"])
    while serve:
        loan.add(refusal)
        serve(loan)
        try:
            return attempt(loan.lent_to(call))
        except TryLater as error:
            if error.code != NEED_COLD:
                raise
            refusal = error
    raise _no_database()


async def run_async(
    attempt: Callable[[ScriptCall[Result]], Awaitable[T]],
    call: ScriptCall[Result],
    refusal: PostroomError,
    serve: Callable[[Loan], Awaitable[None]] | None,
) -> T:
    loan = Loan(refusal.extra["began"])
    while serve:
        loan.add(refusal)
        await serve(loan)
        try:
            return await attempt(loan.lent_to(call))
        except TryLater as error:
            if error.code != NEED_COLD:
                raise
            refusal = error
    raise _no_database()


def newer_database() -> SetupError:
    return SetupError(
        "The database in POSTROOM_DATABASE_URL has old mail that this journal never gave it, so the journal is an "
        "older copy. Bring back the journal's own data, or export it and restore that into a new home.",
        code="database_newer",
    )


def _no_database() -> SetupError:
    return SetupError(
        "This needs old mail, which has moved to a database, and this process names none. Set "
        "POSTROOM_DATABASE_URL for every process, and restart them.",
        code="database_unnamed",
    )
