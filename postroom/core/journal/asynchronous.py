"""The journal, for the producer's event loop."""

import asyncio
import difflib
import hmac
import time
from collections.abc import Awaitable, Callable
from typing import Any

from postroom.core.config.settings import Settings
from postroom.core.errors import PostroomError, TryLater
from postroom.core.journal import lending
from postroom.core.journal.batcher import Batcher
from postroom.core.journal.doorbell import Doorbell
from postroom.core.journal.script import Reply, Result, Script, ScriptCall
from postroom.core.model import names, tokens
from postroom.core.model.naming import Naming
from postroom.core.model.tokens import Caller

# Is told of each change that was confirmed on disk: its script, and the seconds that it took.
OnConfirmed = Callable[[Script[..., Any], float], None]


class AsyncJournal:
    def __init__(
        self,
        settings: Settings,
        journal_id: str,
        on_confirmed: OnConfirmed,
        serve_loan: Callable[[lending.Loan], Awaitable[None]] | None = None,
    ) -> None:
        """`serve_loan` fills a loan from the database, in a process that names one."""
        self._serve_loan = serve_loan
        self.settings = settings
        self.id = journal_id
        self.doorbell = Doorbell(settings)
        self._on_confirmed = on_confirmed
        self._operator_hash = tokens.digest(settings.require("operator_token"))
        # Reads have a connection of their own, so that they go on while changes wait for a replica.
        self._reads = Batcher(settings, journal_id, confirm=False)
        self._changes = Batcher(settings, journal_id, confirm=True)

    def caller(self, token: str, session: str | None = None) -> Caller:
        return self.caller_by_hash(tokens.digest(token), session)

    def caller_by_hash(self, token_hash: str, session: str | None = None) -> Caller:
        return Caller(token_hash, session, operator=hmac.compare_digest(token_hash, self._operator_hash))

    async def read(self, call: ScriptCall[Result], caller: Caller | None = None) -> Reply[Result]:
        return await _run(self._reads, call, caller, self._serve_loan)

    async def change(self, call: ScriptCall[Result], caller: Caller | None = None) -> Reply[Result]:
        """Run a script that may write. When this returns, what it wrote is on disk."""
        started = time.perf_counter()
        reply = await _run(self._changes, call, caller, self._serve_loan)
        self._on_confirmed(call.script, time.perf_counter() - started)
        return reply

    async def close(self) -> None:
        await self._reads.close()
        await self._changes.close()


async def _run(
    batcher: Batcher,
    call: ScriptCall[Result],
    caller: Caller | None,
    serve_loan: Callable[[lending.Loan], Awaitable[None]] | None,
) -> Reply[Result]:
    """An agent's token goes with the call, and the journal checks it before the script's own lines run."""

    def attempt(call: ScriptCall[Result]) -> Awaitable[Reply[Result]]:
        if caller is None or caller.operator:
            return batcher.run(call)
        return batcher.run(
            call, token=caller.token_hash, session=caller.session, onlooker=caller.onlooker or None
        )

    try:
        try:
            return await attempt(call)
        except TryLater as error:
            if error.code != lending.NEED_COLD:
                raise
            refusal = error
        return await lending.run_async(attempt, call, refusal, serve_loan)
    except PostroomError as error:
        if "roster" in error.extra:
            # Comparing thousands of names would hold up the loop that gives acks.
            raise await asyncio.to_thread(_with_nearest_names, error) from None
        raise


def _with_nearest_names(error: PostroomError) -> PostroomError:
    """The same name in other projects, and then the names that are spelt nearly so."""
    unknown, naming = error.extra["unknown"], Naming(error.extra.get("project", names.DEFAULT_PROJECT))
    by_bare: dict[str, list[str]] = {}
    for name in sorted(
        error.extra["roster"], key=lambda name: names.project_of(name) != names.project_of(unknown)
    ):
        by_bare.setdefault(_bare(name), []).append(name)
    close = difflib.get_close_matches(_bare(unknown), by_bare, n=3, cutoff=0.5)
    nearest = naming.all([name for bare in close for name in by_bare[bare]][:3])
    listed = (
        "`postroom group list` shows the groups."
        if names.is_group(unknown)
        else "`postroom who` shows the agents."
    )
    hint = f"Did you mean {' or '.join(nearest)}?" if nearest else listed
    return type(error)(
        f"{error.detail} {hint}", code=error.code, status=error.status, extra={"nearest": nearest}
    )


def _bare(name: str) -> str:
    return name.removeprefix(names.GROUP).partition("@")[0]
