"""The journal, for code that may block: start-up, the relay, the workers and restore."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import redis
from redis.exceptions import NoScriptError

from postroom.core.config.settings import Settings
from postroom.core.errors import TryLater, WrongJournal
from postroom.core.journal import connections, durability, failures, lending, requirements, scripts
from postroom.core.journal.formats import FORMAT, check_format
from postroom.core.journal.script import Result, ScriptCall


class Journal:
    def __init__(self, client: redis.Redis, prefix: str, journal_id: str) -> None:
        self.client = client
        self.prefix = prefix
        self.id = journal_id
        # Whether it had an older format, or was partly upgraded, when it was opened. See `upgrade.py`.
        self.outdated = False
        # Fills a loan from the database, in a process that names one.
        self.serve_loan: Callable[[lending.Loan], None] | None = None

    @classmethod
    def open(cls, settings: Settings, *, create: bool = False) -> "Journal":
        """Connect to a fit Redis that syncs and holds the expected journal. Raises TryLater while it is down."""
        journal = cls(connections.connect(settings.require("journal_url")), settings.key_prefix, "")
        try:
            requirements.check_journal(journal.client, settings.key_prefix)
            with connections.translated("journal"):
                journal._check_durability(vouched=settings.journal_syncs)
                journal._identify(settings.journal_id, create=create)
        except BaseException:
            journal.close()
            raise
        return journal

    def run(self, call: ScriptCall[Result]) -> Result:
        try:
            return self._attempt(call)
        except TryLater as error:
            if error.code != lending.NEED_COLD:
                raise
            refusal = error
        return lending.run(self._attempt, call, refusal, self.serve_loan)

    def await_replicas(self, count: int, seconds: float) -> None:
        """Returns once this many replicas have synced all that was written before."""
        with connections.translated("journal"), self.client.pipeline(transaction=False) as pipe:
            pipe.incr(f"{self.prefix}confirmations")
            # The connection gives up on a reply after a few seconds.
            pipe.execute_command("WAITAOF", 1, count, int(min(seconds, 2) * 1000))  # type: ignore[no-untyped-call]
            if (synced := pipe.execute()[1][1]) < count:
                raise TryLater(f"{synced} of POSTROOM_MIN_REPLICAS={count} replicas confirmed.")

    def _attempt(self, call: ScriptCall[Result]) -> Result:
        with connections.translated("journal"):
            try:
                return call.decode(self._evaluate(call)).result
            except redis.ResponseError as error:
                raise failures.of_script(call.script, connections.reply_of(error)) from error

    def wait_for_event(self, *, after: int, seconds: float) -> None:
        with connections.translated("journal"):
            self.client.xread({f"{self.prefix}journal": f"{after}-0"}, count=1, block=int(seconds * 1000))

    def close(self) -> None:
        self.client.close()

    def _evaluate(self, call: ScriptCall[Any]) -> Any:
        linked, arguments = call.script.linked, call.arguments(self.prefix, self.id)
        try:
            return self.client.evalsha(linked.sha, 0, *arguments)
        except NoScriptError:
            return self.client.eval(linked.source, 0, *arguments)

    def _check_durability(self, *, vouched: bool) -> None:
        try:
            reply = self.client.execute_command(*durability.CONFIG_GET)  # type: ignore[no-untyped-call]
        except redis.ResponseError as error:
            reply = error
        durability.check(reply, vouched=vouched)

    def _identify(self, expected: str | None, *, create: bool) -> None:
        meta: Any = self.client.hgetall(f"{self.prefix}meta")
        found = meta.get(b"id", b"").decode()
        if expected and found != expected:
            holds = f"journal {found}" if found else "none (it is empty)"
            raise WrongJournal(
                f"Journal mismatch: this stack belongs to journal {expected}, but its Redis holds {holds}. "
                "Nothing was changed. Bring back the journal's data, or restore an export into a new home."
            )
        if found:
            check_format(int(meta[b"format"]), what="the journal")
            self.id, self.outdated = found, int(meta[b"format"]) < FORMAT or b"upgrading" in meta
        elif create:
            # If another producer was first, its journal is as good.
            with suppress(WrongJournal):
                self.run(scripts.create_journal(id=str(uuid.uuid4())))
            self._identify(None, create=False)
        else:
            raise TryLater("This Redis holds no journal yet. The first `postroom serve` creates it.")
