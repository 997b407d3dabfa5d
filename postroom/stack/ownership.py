"""A home's stamp: the one journal that its graph, index and tokens belong to."""

import json
from pathlib import Path
from typing import NamedTuple

from postroom.core.config.home import Home, write_private
from postroom.core.config.settings import Settings
from postroom.core.errors import SetupError, WrongJournal
from postroom.core.journal import formats
from postroom.core.journal.blocking import Journal
from postroom.stack import aof
from postroom.stack.output import say


class Stamp(NamedTuple):
    journal_id: str
    format: int


def _file(home: Home) -> Path:
    return home.path / "stamp.json"


def read_stamp(home: Home) -> Stamp | None:
    """None for a new home. Raises if the home is of a newer format."""
    try:
        written = json.loads(_file(home).read_bytes())
        formats.check_format(written["format"], what=f"the home {home.path}")
        return Stamp(written["journal_id"], written["format"])
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SetupError(
            f"Cannot read {_file(home)}: {error}. Put back a copy, "
            "or delete it to have the home stamped with the journal that it finds."
        ) from error


def write_stamp(home: Home, journal_id: str) -> None:
    write_private(_file(home), json.dumps({"journal_id": journal_id, "format": formats.FORMAT}))


def raise_format(home: Home) -> None:
    """Before the producer upgrades the journal, so that an older release then refuses the home at once."""
    if (stamp := read_stamp(home)) and stamp.format < formats.FORMAT:
        say(
            f"Upgrading the home from format {stamp.format} to {formats.FORMAT}. Earlier releases will not open it."
        )
        write_stamp(home, stamp.journal_id)


def check_journal_is_there(home: Home) -> None:
    """For a home that runs its own journal, before Redis makes an empty one in the place of a lost one."""
    stamp = read_stamp(home)
    if stamp is not None and not aof.manifest(home.path / "journal").exists():
        raise WrongJournal(
            f"Journal mismatch: the home {home.path} belongs to journal {stamp.journal_id}, "
            f"but {home.path / 'journal'} holds none. Nothing was changed. "
            "Put its files back, name its Redis in POSTROOM_JOURNAL_URL, or start afresh with another --home."
        )


def confirm(home: Home, settings: Settings) -> str:
    """The journal's id, if it is the home's. A new home is stamped. Raises TryLater while Redis is down."""
    stamp = read_stamp(home)
    if stamp is None:
        found = _journal_id(settings, create=True)
        write_stamp(home, found)
        return found
    if settings.journal_id is not None:
        hint = "Unset POSTROOM_JOURNAL_ID, or use another --home."
        formats.check_owner(stamp.journal_id, settings.journal_id, what=f"the home {home.path}", hint=hint)
    try:
        return _journal_id(settings.model_copy(update={"journal_id": stamp.journal_id}), create=False)
    except WrongJournal as error:
        where = f"The Redis is the one in POSTROOM_JOURNAL_URL, or else in {home.path / 'journal'}."
        raise WrongJournal(f"{error.detail} {where}") from error


def _journal_id(settings: Settings, *, create: bool) -> str:
    journal = Journal.open(settings, create=create)
    journal.close()
    return journal.id
