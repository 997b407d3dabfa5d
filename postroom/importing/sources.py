"""From a path to the reader for it."""

import sys
from pathlib import Path

from postroom.core.config import textfiles
from postroom.core.errors import InvalidRequest
from postroom.importing import amq, jsonl
from postroom.importing.history import History

_WANTED = "Give a JSON Lines file, or an AMQ mail root: the folder that holds `agents`."


def read(path: Path) -> History:
    """A folder is an AMQ mail root, and `-` is standard input."""
    try:
        if not path.is_dir():
            return jsonl.read(_text(path))
        if not (path / "agents").is_dir():
            raise InvalidRequest(f"{path} has no folder `agents`. {_WANTED}")
        return amq.read(path)
    except OSError as error:
        raise InvalidRequest(f"Cannot read {path}: {error.strerror}. {_WANTED}") from error


def _text(path: Path) -> str:
    data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    if data.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        raise InvalidRequest(f"{path} is compressed, or a spreadsheet. Unpack it, or save it as JSON Lines.")
    try:
        # A byte that is not UTF-8 spoils only its own record.
        return textfiles.decode(data, errors="surrogateescape")
    except UnicodeDecodeError as error:
        raise InvalidRequest(f"{path} is cut or damaged at byte {error.start}. Save it as UTF-8.") from None
