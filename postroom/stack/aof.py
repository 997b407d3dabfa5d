"""The journal's append-only files after a crash: what can be mended unasked, and what to say of the rest."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import BinaryIO

from postroom.core.errors import SetupError
from postroom.stack.logs import Log
from postroom.stack.output import command, say

_BLOCK_BYTES = 2**16


def manifest(folder: Path) -> Path:
    return folder / "appendonlydir" / "appendonly.aof.manifest"


def cut_zero_tail(folder: Path) -> None:
    """Cut the zeros that a power cut leaves where a file grew but its write was never synced.

    Every command ends in CRLF, so trailing zeros are never part of a whole one. `cut_torn_tail` drops the
    unfinished write that they may follow.
    """
    if (path := _newest_file(folder)) is None:
        return
    with path.open("r+b") as file:
        size = file.seek(0, os.SEEK_END)
        if (end := _end_of_data(file, size)) == size:
            return
        kept = folder / f"{path.name}.cut-at-{end}"
        with kept.open("wb") as copy:
            copy.truncate(size - end)
        file.truncate(end)
        os.fsync(file.fileno())
    say(f"The journal ended in {size - end} zero bytes, as after a power cut. They were moved to {kept}.")


def cut_torn_tail(folder: Path, log: Log, redis_server: Path) -> bool:
    """If Redis exited because its last write was unfinished, cut that write off whole, and say so.

    Left to itself (`aof-load-truncated yes`), Redis cuts only the unfinished command, and leaves the script's
    MULTI open in the file. At the start after that, the next EXEC commits the half script, whose event then
    takes the seq of one that was acknowledged.
    """
    path = _newest_file(folder)
    if path is None or f"end of file reading the append only file {path.name}" not in "\n".join(log.lines()):
        return False
    checked = subprocess.run([redis_server.with_name("redis-check-aof"), path], capture_output=True)
    if not (found := re.search(rb"ok_up_to=(\d+),.* diff=([1-9]\d*)", checked.stdout)):
        return False
    kept = folder / f"{path.name}.torn-at-{(end := int(found[1]))}"
    with path.open("r+b") as file, kept.open("wb") as copy:
        file.seek(end)
        shutil.copyfileobj(file, copy)
        file.truncate(end)
        os.fsync(file.fileno())
    say(f"The journal ended in {int(found[2])} bytes of an unfinished write. They were moved to {kept}.")
    return True


def _newest_file(folder: Path) -> Path | None:
    try:
        listed = manifest(folder).read_text(errors="replace")
    except FileNotFoundError:
        return None
    names = re.findall(r"^file (\S+) .*\btype i\b", listed, re.MULTILINE)
    return path if names and (path := manifest(folder).with_name(names[-1])).is_file() else None


def _end_of_data(file: BinaryIO, end: int) -> int:
    while end:
        start = file.seek(max(0, end - _BLOCK_BYTES))
        if data := file.read(end - start).rstrip(b"\0"):
            return start + len(data)
        end = start
    return 0


def refuse_if_damaged(folder: Path, log: Log, redis_server: Path) -> None:
    """Raise, with what to do, if Redis exited because it could not load its files: no restart would help."""
    said = "\n".join(log.lines())
    if "Ready to accept connections" in said:
        return
    if found := re.search(r"(?:Bad file format|end of file) reading the append only file (\S+?\.aof)", said):
        copy = command("cp", "-Rp", folder, f"{folder}.damaged-{time.strftime('%Y%m%d-%H%M%S')}")
        cut = command(redis_server.with_name("redis-check-aof"), "--fix", manifest(folder))
        raise SetupError(
            f"The journal's file {found[1]} is damaged. Put back a backup of {folder}, or keep a copy and "
            f"cut the file at the damage, which drops every change after it: `{copy} && echo y | {cut}`",
            code="journal_damaged",
        )
    if re.search(r"(?i)append.only file|AOF|RDB", last := log.last_line()):
        raise SetupError(
            f"The journal cannot load its files: {last} (see {log.path}). "
            f"Check the permissions of {folder}, or put back a backup of it.",
            code="journal_damaged",
        )
