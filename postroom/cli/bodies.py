"""A message's text: from an argument, a file, or standard input, which is read only when asked for."""

import os
import select
import stat
import sys
from pathlib import Path

import click

from postroom.cli import terminal
from postroom.core.config import textfiles
from postroom.core.errors import InvalidRequest

file_option = click.option("--body-file", metavar="FILE", help="Take the text from this file.")


def read(text: str | None, file: str | None, *, given_as: str = "BODY") -> str:
    """The text that the options name. Warns when that is probably not the text that was meant."""
    if text and file is not None:
        raise click.UsageError(f"Give either {given_as} or --body-file.")
    ways = f"Give `-` as {given_as} to send what is piped in, or use `--body-file FILE`."
    if file is None and text != "-":
        # A caller's pipe often stays open and silent, so beside a text only waiting input is a sign of a mistake.
        if _input_is_offered(or_may_come=not text):
            terminal.warn(f"Standard input was not read, and is not in the message. {ways}")
        return text or ""
    if file is None or file == "-":
        source, data = "Standard input", sys.stdin.buffer.read() if sys.stdin else b""
    else:
        source, data = file, _file_bytes(file)
    try:
        body = textfiles.decode(data)
    except UnicodeDecodeError as error:
        raise InvalidRequest(f"{source} is not UTF-8 (byte {error.start}). Convert it first.") from None
    if not body.strip():
        terminal.warn(f"{source} is empty, so the text is too. {ways}")
    return body


def _file_bytes(file: str) -> bytes:
    try:
        # A shell leaves the ~ of --body-file=~/notes as it is.
        return Path(os.path.expanduser(file)).read_bytes()  # noqa: PTH111 (Path's raises for an unknown user)
    except OSError as error:
        raise InvalidRequest(f"Cannot read {file!r}: {error.strerror}. Check --body-file.") from None


def _input_is_offered(*, or_may_come: bool) -> bool:
    """Whether standard input holds data, or is a pipe whose writer is still at work. It takes none of it."""
    if sys.stdin is None:
        return False
    status = os.fstat(0)
    if stat.S_ISREG(status.st_mode):
        return status.st_size > os.lseek(0, 0, os.SEEK_CUR)
    is_pipe = stat.S_ISFIFO(status.st_mode)
    # Node gives its children a socket where a shell gives a pipe.
    if not is_pipe and not stat.S_ISSOCK(status.st_mode):
        return False
    if not select.select([0], [], [], 0)[0]:
        return is_pipe and or_may_come
    import fcntl
    import termios

    # The end of input is readable too, so count the bytes.
    try:
        return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    except OSError:
        return False
