"""Giving a request its whole result, from scripts that each do a bounded part. Other requests run between them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, cast

from postroom.core.errors import TryLater
from postroom.core.journal import scripts
from postroom.core.journal.asynchronous import AsyncJournal
from postroom.core.journal.script import Reply, Result, ScriptCall


async def finish(journal: AsyncJournal, begun: scripts.Progress) -> scripts.Progress:
    """Take the remaining steps of a plan, if there are any, and give its outcome. See `lib/plans.lua`."""
    progress = begun.copy()
    while plan := progress.pop("unfinished", None):
        progress.update(await _take_step(journal, plan))
    return progress


async def _take_step(journal: AsyncJournal, plan: int) -> scripts.Progress:
    """A plan that changes old mail may bring it back faster than it can leave again."""
    while True:
        try:
            return (await journal.change(scripts.take_step(id=plan))).result
        except TryLater as error:
            if error.code != "journal_busy":
                raise
        await asyncio.sleep(0.1)


async def run_whole(
    run: Callable[[ScriptCall[Result]], Awaitable[Reply[Result]]], script: ScriptCall[Result]
) -> Reply[Result]:
    """Run a script again for as long as its result is only `paused`, which it takes as an argument to go on from."""
    while True:
        reply = await run(script)
        if "paused" not in (result := cast("dict[str, Any]", reply.result)):
            return reply
        script = replace(script, args=script.args | result)
