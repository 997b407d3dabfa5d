"""`postroom export` and `postroom restore`."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from postroom.cli import options
from postroom.clients.blocking import Operator
from postroom.core.config.home import Home, replacing
from postroom.core.errors import SetupError

if TYPE_CHECKING:
    from postroom.core.config.settings import Settings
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
        store = stack.enter_context(_storing(reader, chosen, journal.id)) if reader.uploads else None
        replay.restore(journal, reader, reader.sha256, store)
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
def _storing(reader: "Reader", settings: "Settings", journal_id: str) -> Iterator[Callable[[], None]]:
    """Gives what stores the export's uploads, once the database is known to take them."""
    from postroom import exported_uploads
    from postroom.core.attachments import files
    from postroom.core.database.blocking import Database

    def store() -> None:
        for upload, owner, content in exported_uploads.unpack(reader.with_pieces()):
            files.store(database, upload, owner, content.read, pending=False)

    with closing(Database(settings.require("database_url"), journal_id)) as database:
        database.check()
        yield store
