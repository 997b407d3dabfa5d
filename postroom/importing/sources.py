"""From a path to the mail under it, and the reader for each part."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from postroom.core.config import textfiles
from postroom.core.errors import InvalidRequest
from postroom.importing import amq, claude, jsonl
from postroom.importing.history import History
from postroom.importing.progress import Progress, each, unseen

_WANTED = (
    "Give a JSON Lines file; AMQ's `.agent-mail`, or the folder that holds `agents`; or Claude Code's `teams`, "
    "or a team's folder or inbox."
)
_AMQ_ROOTS = (".", "*", ".agent-mail", ".agent-mail/*")
_TEAMS = (".", "*", "teams/*", ".claude/teams/*")


def read(path: Path, progress: Progress = unseen) -> History:
    """`-` is standard input."""
    try:
        return _read_folder(path, progress) if path.is_dir() else _read_file(path, progress)
    except OSError as error:
        raise InvalidRequest(f"Cannot read {error.filename or path}: {error.strerror}. {_WANTED}") from error


def _read_file(path: Path, progress: Progress) -> History:
    history, text = History(looked_in=["standard input" if str(path) == "-" else str(path)]), _text(path)
    add: Callable[[History, str, str], None] = jsonl.add
    if claude.is_inbox(path, text):
        add = partial(claude.add, to=claude.recipient(path))
    for number, piece in each(list(jsonl.pieces(text)), "Reading records", progress):
        with history.refusing(place := f"line {number}"):
            add(history, place, piece)
    return history


def _read_folder(path: Path, progress: Progress) -> History:
    roots, folders = _folders(path, _AMQ_ROOTS, "agents"), _folders(path, _TEAMS, claude.FOLDER)
    if path.resolve().name.lower() == claude.FOLDER or (not roots and not folders and _holds_inboxes(path)):
        folders.insert(0, path)
    if not roots and not folders:
        places = [f"{above}/agents" for above in _AMQ_ROOTS] + [
            f"{above}/{claude.FOLDER}" for above in _TEAMS
        ]
        raise InvalidRequest(f"Found no mail in {path}. Looked there for {', '.join(places)}. {_WANTED}")
    history = History()
    history.looked_in += [str(root / "*" / box) for root in roots for box in amq.BOXES]
    history.looked_in += [str(folder / "*.json") for folder in folders]
    amq.read(history, path, roots, progress)
    for file in each(
        [file for folder in folders for file in _json_files(folder)], "Reading inboxes", progress
    ):
        name = file.relative_to(path).as_posix()
        with history.refusing(name):
            to = claude.recipient(file)
            for number, piece in jsonl.pieces(_text(file)):
                with history.refusing(place := f"{name} line {number}"):
                    claude.add(history, place, piece, to)
    return history


def _folders(path: Path, patterns: Iterable[str], name: str) -> list[Path]:
    """Each once, whatever links lead to it."""
    found = (one for pattern in patterns for one in sorted(path.glob(f"{pattern}/{name}")) if one.is_dir())
    return list({one.resolve(): one for one in found}.values())


def _json_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() == ".json" and not path.name.startswith(".") and not path.is_dir():
            yield path


def _holds_inboxes(folder: Path) -> bool:
    """A copy of `inboxes` may have another name."""
    for path in _json_files(folder):
        with contextlib.suppress(InvalidRequest):
            if claude.is_inbox(path, _text(path)):
                return True
    return False


def _text(path: Path) -> str:
    data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    if data.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        raise InvalidRequest(f"{path} is compressed, or a spreadsheet. Unpack it, or save it as JSON Lines.")
    try:
        # A byte that is not UTF-8 spoils only its own record.
        return textfiles.decode(data, errors="surrogateescape")
    except UnicodeDecodeError as error:
        raise InvalidRequest(f"{path} is cut or damaged at byte {error.start}. Save it as UTF-8.") from None
