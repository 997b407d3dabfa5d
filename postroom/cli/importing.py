"""`postroom import`."""

import dataclasses
import re
import sys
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
_BACKFILL = "Imported mail is not searchable until you run `postroom backfill`."


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path, readable=False, allow_dash=True))
@click.option("--source", metavar="NAME", help="Keep this history's ids apart from those of other imports.")
@as_operator
def import_history(operator: Operator, path: Path, source: str | None) -> None:
    """Bring in history from JSON Lines or an AMQ mail root. Exits with 1 if a record was refused."""
    from postroom.importing import sources
    from postroom.importing.upload import Upload

    upload = Upload(operator, sources.read(path), source)
    receipt = upload.receipt
    try:
        with click.progressbar(
            length=receipt.remaining, file=sys.stderr, hidden=not sys.stderr.isatty()
        ) as bar:
            upload.run(bar.update)
    except PostroomError as error:
        _report(receipt)
        error.detail += f" {_AGAIN}"
        raise
    _report(receipt)
    if receipt.refused:
        raise SystemExit(1)


def _report(receipt: "ImportReceipt") -> None:
    receipt.refused.sort(key=_by_place)
    receipt.missing_parents.sort(key=_by_place)
    steps = [_TOKENS, _BACKFILL] if receipt.registered else [_BACKFILL]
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
    click.echo(_BACKFILL)


def _by_place(remark: "Remark") -> tuple[int, str]:
    line = re.fullmatch(r"line (\d+)", remark.place)
    return int(line[1]) if line else 0, remark.place
