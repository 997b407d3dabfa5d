"""`postroom import`."""

import dataclasses
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from postroom.cli import terminal
from postroom.cli.options import as_operator, printed_json
from postroom.clients.blocking import Operator
from postroom.core.errors import PostroomError

if TYPE_CHECKING:
    from postroom.importing.history import Remark
    from postroom.importing.upload import ImportReceipt

_TOKENS = "Each gets its token from `postroom agent token NAME`."
_AGAIN = "Once that is mended, run the same import again: nothing is doubled."
_BACKFILL = (
    "A backfill makes imported mail searchable, and starts by itself. `postroom jobs` shows its progress."
)
# In a pipe or a log, fewer than this are done too soon to be worth a line.
_FEWEST_A_LINE = 500


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path, readable=False, allow_dash=True))
@click.option("--source", metavar="NAME", help="Keep this history's ids apart from those of other imports.")
@as_operator
def import_history(operator: Operator, path: Path, source: str | None) -> None:
    """Bring in history from JSON Lines, AMQ or Claude Code's teams. Exits with 1 if a record was refused."""
    from postroom.importing import sources
    from postroom.importing.upload import Upload

    history = sources.read(path, _progress)
    if not (history.entries or history.refused):
        shown, more = history.looked_in[:12], len(history.looked_in) - 12
        terminal.warn(
            f"Found no mail. Looked in {', '.join(shown)}{f' and {more} more' if more > 0 else ''}."
        )
    upload = Upload(operator, history, source)
    try:
        upload.run(_progress)
    except PostroomError as error:
        _report(upload.receipt)
        error.detail += f" {_AGAIN}"
        raise
    _report(upload.receipt)
    if upload.receipt.refused:
        raise SystemExit(1)


@contextmanager
def _progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """On standard error: a bar on a terminal, and elsewhere about ten lines at most."""
    if total and sys.stderr.isatty():
        with click.progressbar(length=total, label=label, file=sys.stderr) as bar:
            yield bar.update
        return
    done, step = 0, max(total // 10, _FEWEST_A_LINE)

    def advance(count: int) -> None:
        nonlocal done
        before, done = done, done + count
        if done // step > before // step or done == total >= step:
            click.echo(f"{label}: {done} of {total}", err=True)

    yield advance


def _report(receipt: "ImportReceipt") -> None:
    receipt.refused.sort(key=_by_place)
    receipt.missing_parents.sort(key=_by_place)
    stored = bool(receipt.imported or receipt.duplicates)
    steps = [_TOKENS] * bool(receipt.registered) + [_BACKFILL] * stored
    if printed_json(dataclasses.asdict(receipt) | {"next": " ".join(steps)}):
        return
    for title, remarks in (("Refused", receipt.refused), ("Note on", receipt.missing_parents)):
        for remark in remarks:
            click.echo(terminal.one_line(f"{title} {remark.place}: {remark.detail}", 1000))
    if receipt.fields_left_out:
        counts = ", ".join(f"{name[:60]!a} ({count})" for name, count in receipt.fields_left_out.items())
        click.echo(terminal.one_line(f"Fields left out: {counts}.", 1000))
    click.echo(
        f"{receipt.imported} imported, {receipt.duplicates} already here, {len(receipt.refused)} refused"
        + (f", {receipt.remaining} remaining." if receipt.remaining else ".")
    )
    if receipt.registered:
        click.echo(f"Registered {', '.join(sorted(receipt.registered))}. {_TOKENS}")
    if stored:
        click.echo(_BACKFILL)


def _by_place(remark: "Remark") -> tuple[str, int]:
    line = re.fullmatch(r"(.*)line (\d+)", remark.place)
    return (line[1], int(line[2])) if line else (remark.place, 0)
