"""`postroom export` and `postroom restore`."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from postroom.cli import options
from postroom.clients.blocking import Operator
from postroom.core.errors import SetupError
from postroom.home import Home, replacing

if TYPE_CHECKING:
    from postroom.core.journal.blocking import Journal


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-")
@options.as_operator
def export(operator: Operator, file: Path) -> None:
    """Write the running journal to FILE, or standard output, as JSON Lines (operator)."""
    from postroom import exports

    try:
        if str(file) == "-":
            exports.write(sys.stdout.buffer, operator.journal_entries())
            return
        with replacing(file) as out:
            count = exports.write(out, operator.journal_entries())
    except OSError as error:
        raise SetupError(f"Cannot write {file}: {error.strerror}.") from error
    if not options.printed_json({"events": count, "file": os.fspath(file)}):
        click.echo(f"Exported {count} events to {file}. It holds everyone's mail, so keep it private.")


@click.command()
@click.argument("file", type=click.File("rb"))
@options.home
@options.json
def restore(file: IO[bytes], home: str | None, json: bool) -> None:
    """Restore an export into an empty home, or the empty Redis in POSTROOM_JOURNAL_URL."""
    from postroom import exports
    from postroom.core.backup import replay

    with ExitStack() as stack:
        if not file.seekable():
            shutil.copyfileobj(file, file := stack.enter_context(tempfile.TemporaryFile()))
        reader = exports.Reader(file)
        # Read to its end once before anything is started or written.
        for _ in reader:
            pass
        replay.restore(stack.enter_context(_empty_journal(home)), reader, reader.sha256)
    if not options.printed_json({"events": reader.events}):
        click.echo(
            f"Restored {reader.events} events. A running stack remakes the graph and the index from them."
        )


@contextmanager
def _empty_journal(home: str | None) -> Iterator["Journal"]:
    from postroom import stack
    from postroom.core.config import settings
    from postroom.core.journal.blocking import Journal
    from postroom.stack.home_lock import HomeInUse

    chosen = settings.load()
    with ExitStack() as held:
        if home or not chosen.journal_url:
            try:
                chosen = held.enter_context(stack.journal_only(Home.find(home)))
            except HomeInUse:
                running = Home.find(home).stack()
                chosen = chosen.model_copy(
                    update={name: running[name] for name in ("journal_url", "journal_id")}
                )
        yield held.enter_context(closing(Journal.open(chosen, create=True)))
