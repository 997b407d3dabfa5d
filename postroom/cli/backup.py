"""`postroom export` and `postroom restore`."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from postroom.cli import options
from postroom.clients.blocking import Operator
from postroom.core.config.home import Home, replacing
from postroom.core.errors import SetupError

if TYPE_CHECKING:
    from postroom.core.config.settings import Settings
    from postroom.core.journal.blocking import Journal
    from postroom.exports import Reader


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), default="-")
@click.option("--skip-lost", is_flag=True, help="Go on without the attachments that the database has lost.")
@options.as_operator
def export(operator: Operator, file: Path, skip_lost: bool) -> None:
    """Write the running journal and the attachments to FILE, or standard output, as JSON Lines (operator)."""
    from postroom import exported_uploads, exports

    records, piped = exported_uploads.gather(operator, skip_lost=skip_lost), str(file) == "-"
    try:
        with nullcontext(sys.stdout.buffer) if piped else replacing(file) as out:
            totals = exports.write(out, records)
    except OSError as error:
        raise SetupError(f"Cannot write {file}: {error.strerror}.") from error
    if totals.lost_uploads:
        click.echo(f"Warning: attachments that are lost, and left out: {totals.lost_uploads}.", err=True)
    if not piped and not options.printed_json(totals._asdict() | {"file": os.fspath(file)}):
        click.echo(
            f"Exported {_counted(totals.events, totals.uploads)} to {file}. "
            "It holds everyone's mail, so keep it private."
        )


@click.command()
@click.argument("file", type=click.File("rb"))
@options.home
@options.json
def restore(file: IO[bytes], home: str | None, json: bool) -> None:
    """Restore an export into an empty home, or the empty Redis in POSTROOM_JOURNAL_URL."""
    from postroom import exports
    from postroom.core.backup import replay
    from postroom.core.journal.blocking import Journal

    with ExitStack() as stack:
        if not file.seekable():
            shutil.copyfileobj(file, file := stack.enter_context(tempfile.TemporaryFile()))
        reader = exports.Reader(file)
        # Read to its end once before anything is started or written.
        for _ in reader:
            pass
        chosen = stack.enter_context(_target(home))
        if reader.uploads and not chosen.database_url:
            raise SetupError(
                f"This export has attachments ({reader.uploads}), which need a database. Nothing was restored. "
                "Name an empty one in POSTROOM_DATABASE_URL, or restore into a home with --home.",
                code="no_database",
            )
        journal = stack.enter_context(closing(Journal.open(chosen, create=True)))
        helps = stack.enter_context(_with_database(reader, chosen, journal)) if chosen.database_url else ()
        replay.restore(journal, reader, reader.sha256, *helps)
    if not options.printed_json({"events": reader.events, "uploads": reader.uploads}):
        click.echo(
            f"Restored {_counted(reader.events, reader.uploads)}. "
            "A running stack remakes the graph and the index from them."
        )


def _counted(events: int, uploads: int) -> str:
    return f"{events} events" + (f" and {uploads} attachment{'s' * (uploads > 1)}" if uploads else "")


@contextmanager
def _target(home: str | None) -> Iterator["Settings"]:
    """The settings that name the journal and the database to restore into."""
    from postroom import stack
    from postroom.core.config import settings
    from postroom.stack.home_lock import HomeInUse

    chosen = settings.load()
    with ExitStack() as held:
        if home or not chosen.journal_url:
            try:
                chosen = held.enter_context(stack.journal_only(Home.find(home)))
            except HomeInUse:
                running, names = Home.find(home).stack(), ("journal_url", "journal_id", "database_url")
                chosen = chosen.model_copy(update={name: running.get(name) for name in names})
        yield chosen


@contextmanager
def _with_database(
    reader: "Reader", settings: "Settings", journal: "Journal"
) -> Iterator[tuple[Callable[[], None] | None, Callable[[], bool]]]:
    """Gives what stores the export's uploads, if it has any, and what moves the mail that Redis has no room for."""
    from postroom import exported_uploads
    from postroom.core.attachments import files
    from postroom.core.cold import questions
    from postroom.core.cold.moving import Mover
    from postroom.core.database.blocking import Database

    def store() -> None:
        for upload, owner, content in exported_uploads.unpack(reader.with_pieces()):
            files.store(database, upload, owner, content.read, pending=False)

    with closing(Database(settings.require("database_url"), journal.id)) as database:
        if reader.uploads:
            database.check()
        journal.serve_loan = partial(questions.serve, database)
        yield (
            store if reader.uploads else None,
            Mover(settings, journal, database, restoring=reader.sha256).step,
        )
