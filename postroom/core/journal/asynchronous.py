"""The office: what every mailbox operation is given to reach the journal."""

import difflib
import hmac
from typing import Any

from postroom.core import tokens
from postroom.core.errors import NotAllowed, PostroomError
from postroom.core.pipeline import Pipeline
from postroom.core.scripts import Reply
from postroom.core.settings import Settings
from postroom.core.tokens import Caller


class Office:
    def __init__(self, settings: Settings, journal_id: str) -> None:
        self.settings = settings
        self.journal_id = journal_id
        self._operator_hash = tokens.digest(settings.require("operator_token"))
        # Reads have a connection of their own, so that they go on while changes wait for a replica.
        self._reads = Pipeline(settings, journal_id, confirm=False)
        self._changes = Pipeline(settings, journal_id, confirm=True)

    def caller(self, token: str, session: str | None = None) -> Caller:
        return self.caller_by_hash(tokens.digest(token), session)

    def caller_by_hash(self, token_hash: str, session: str | None = None) -> Caller:
        return Caller(token_hash, session, operator=hmac.compare_digest(token_hash, self._operator_hash))

    async def require_operator(self, caller: Caller) -> None:
        if not caller.operator:
            await self.read("whoami", caller)
            raise NotAllowed(
                "Only the operator may do this. Use the operator's token.", code="operator_required"
            )

    async def read(self, script: str, caller: Caller | None, /, **args: Any) -> Reply:
        return await self._run(self._reads, script, caller, args)

    async def change(self, script: str, caller: Caller | None, /, *texts: bytes, **args: Any) -> Reply:
        """Run a script that may append. When this returns, what it wrote is on disk."""
        return await self._run(self._changes, script, caller, args, *texts)

    async def close(self) -> None:
        await self._reads.close()
        await self._changes.close()

    async def _run(
        self, pipeline: Pipeline, script: str, caller: Caller | None, args: dict[str, Any], *texts: bytes
    ) -> Reply:
        if caller:
            args.update(token=caller.token_hash, session=caller.session, operator=caller.operator or None)
            args["onlooker"] = caller.onlooker or None
        try:
            return await pipeline.run(script, args, *texts)
        except PostroomError as error:
            if "roster" in error.extra:
                raise _with_nearest_names(error) from None
            raise


def _with_nearest_names(error: PostroomError) -> PostroomError:
    nearest = difflib.get_close_matches(error.extra["unknown"], list(error.extra["roster"]), n=3, cutoff=0.5)
    mend = f"Did you mean {' or '.join(nearest)}?" if nearest else "The roster lists the names."
    return type(error)(
        f"{error.detail} {mend}", code=error.code, status=error.status, extra={"nearest": nearest}
    )
