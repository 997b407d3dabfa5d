"""Another program's settings file, in JSON or TOML: changed with all else kept, or refused untouched."""

import copy
import difflib
import json
import os
import shutil
import tomllib
import uuid
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import Any

import tomlkit
import webencodings
from tomlkit.exceptions import TOMLKitError

from postroom.core.errors import InvalidRequest, SetupError
from postroom.integrations.json_text import JsonText

Change = Callable[[Any], None]


class Unfit(Exception):
    """Raised by a Change: the value under `key` is not what it can build on."""

    def __init__(self, key: str, why: str) -> None:
        super().__init__(why)
        self.key = key


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._target = Path(os.path.realpath(path))
        data = self._read()
        try:
            # Unlike `textfiles.decode`, this tells the byte order, which `save` keeps.
            text, encoding = webencodings.decode(data, "utf-8", errors="strict")
        except UnicodeDecodeError as error:
            raise self._refusal(data.count(b"\n", 0, error.start) + 1, "It is not UTF-8") from None
        self._encoding: str = encoding.name
        self._bom = data.removesuffix(text.encode(self._encoding))
        # A file with both kinds of line end is edited as it stands.
        self._newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
        self._text: str = text.replace(self._newline, "\n")
        self._before: str = self._text

    @property
    def changed(self) -> bool:
        return self._text != self._before

    def change(self, change: Change) -> None:
        """In memory only."""
        try:
            self._text = self._toml(change) if self.path.suffix == ".toml" else self._json(change)
        except json.JSONDecodeError as error:
            raise self._refusal(error.lineno, error.msg) from None
        except (ValueError, TOMLKitError, RecursionError) as error:
            # TOML's errors name their own line.
            raise self._refusal(None, str(error)) from None
        except Unfit as error:
            raise self._refusal(self._line_of(error.key), str(error)) from None
        if self.changed:
            self._check_writable()

    def diff(self) -> str:
        before, after = (text.splitlines() for text in (self._before, self._text))
        return "\n".join(
            difflib.unified_diff(before, after, str(self.path), str(self.path), n=0, lineterm="")
        )

    def save(self) -> None:
        """Replace the file whole, behind any symlink, with the mode that it had."""
        data = self._bom + self._text.replace("\n", self._newline).encode(self._encoding)
        draft = self._target.with_name(f".{self._target.name}.{uuid.uuid4().hex[:8]}")
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("xb") as file:
                    if self._target.exists():
                        shutil.copymode(self._target, draft)
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self._target)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise SetupError(
                f"Cannot write {self.path}: {error.strerror}. Mend that and run this again."
            ) from error

    def _json(self, change: Change) -> str:
        document = JsonText(self._text if self._text.strip() else "{}\n")
        if not isinstance(value := document.value(), dict):
            raise self._refusal(1, "The settings are not a JSON object")
        change(value)
        return document.changed_to(value)

    def _toml(self, change: Change) -> str:
        before = _toml_value(self._text)
        change(wanted := copy.deepcopy(before))
        if wanted == before:
            return self._text
        # A table at the end disturbs nothing. tomlkit may move tables, and misplaces one among dotted keys.
        gap = "" if not self._text else "\n" if self._text.endswith("\n") else "\n\n"
        if _means(text := self._text + gap + tomlkit.dumps(_added(before, wanted)), wanted):
            return text
        document = tomlkit.parse(self._text)
        lines = zip_longest(self._text.split("\n"), document.as_string().split("\n"))
        if moved := next((number for number, (old, new) in enumerate(lines, 1) if old != new), None):
            raise self._refusal(
                moved, "Tables in this order could not be written back: group those of one name"
            )
        change(document)
        if not _means(text := document.as_string(), wanted):
            raise Unfit("mcp_servers", "This cannot be changed as it is written: give each server a [table]")
        return text

    def _read(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise self._refusal(None, error.strerror or str(error)) from None

    def _check_writable(self) -> None:
        folder = next(parent for parent in self._target.parents if parent.exists())
        for path in (self._target, folder):
            if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
                raise self._refusal(None, f"{path} is read-only")

    def _line_of(self, key: str) -> int | None:
        lines = enumerate(self._text.split("\n"), 1)
        return next((number for number, line in lines if key in line), None)

    def _refusal(self, line: int | None, why: str) -> InvalidRequest:
        where = f"{self.path}, line {line}" if line else self.path
        return InvalidRequest(
            f"Cannot edit {where}: {why.rstrip('.')}. Nothing was changed. Mend it and run this again."
        )


def _toml_value(text: str) -> dict[str, Any]:
    # As text, even a NaN equals itself.
    return tomllib.loads(text, parse_float=str)


def _means(toml: str, wanted: dict[str, Any]) -> bool:
    try:
        return _toml_value(toml) == wanted
    except tomllib.TOMLDecodeError:
        return False


def _added(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _added(before[key], value) if isinstance(before.get(key), dict) else value
        for key, value in after.items()
        if before.get(key) != value
    }
