"""Another program's settings file, in JSON or TOML: changed with all else kept, or refused untouched."""

import copy
import difflib
import functools
import json
import operator
import os
import re
import shutil
import tomllib
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Any

import tomlkit
import webencodings
from tomlkit.exceptions import TOMLKitError

from postroom.core.errors import InvalidRequest, SetupError
from postroom.integrations.setup.json_text import JsonText

Change = Callable[[Any], None]
# The keys and indexes that lead to a value.
Place = tuple[str | int, ...]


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
            # Unlike `textfiles.decode`, this tells the byte order, which `_save` keeps.
            text, encoding = webencodings.decode(data, "utf-8", errors="strict")
        except UnicodeDecodeError as error:
            raise self._refusal(data.count(b"\n", 0, error.start) + 1, "It is not UTF-8") from None
        self._encoding: str = encoding.name
        self._bom = data.removesuffix(text.encode(self._encoding))
        # A file with both kinds of line end is edited as it stands.
        self._newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
        self._text: str = text.replace(self._newline, "\n")
        self._before: str = self._text
        self._stays_if_empty = path.is_symlink()

    @property
    def changed(self) -> bool:
        return self._text != self._before

    @property
    def is_toml(self) -> bool:
        return self.path.suffix == ".toml"

    def settings(self, *, trailing_commas: bool = False) -> dict[str, Any]:
        with self._explained():
            if self.is_toml:
                return _toml_value(self._text)
            if not isinstance(value := self._document().value(trailing_commas=trailing_commas), dict):
                raise self._refusal(1, "The settings are not a JSON object")
            return value

    def change(self, change: Change) -> None:
        """In memory only."""
        with self._explained():
            self._text = self._toml(change) if self.is_toml else self._json(change)
        self._check_writable()

    def remove(self, place: Place, *, keep: Collection[Place]) -> None:
        """Remove, in memory, a value and whatever held nothing else, up to the file, but for the places to `keep`."""
        settings = self.settings()
        while len(place) > 1 and len(at(settings, place[:-1])) == 1 and place[:-1] not in keep:
            place = place[:-1]
        with self._explained():
            self._text = self._toml_without(place) if self.is_toml else self._document().without(place)
        self._stays_if_empty |= () in keep
        if self._text.strip() in ("", "{}") and not self._stays_if_empty:
            self._text = ""
        self._check_writable()

    def is_marked(self, mark: str) -> bool:
        return mark in self._text.partition("\n")[0]

    def replace(self, text: str, mark: str) -> None:
        """For a file that is all Postroom's, as the mark on its first line says. In memory only."""
        if self._text.strip() and not self.is_marked(mark):
            raise self._refusal(1, "Postroom did not write this file, and needs its name: rename it")
        self._text = text
        self._check_writable()

    def apply(self, *, dry_run: bool) -> str:
        """Save any change. Gives what to tell the user."""
        if not self.changed:
            return f"Up to date: {self.path}"
        if dry_run:
            return self._diff()
        self._save()
        return f"{'Wrote' if self.path.exists() else 'Removed'} {self.path}"

    def _diff(self) -> str:
        before, after = (text.splitlines() for text in (self._before, self._text))
        return "\n".join(
            difflib.unified_diff(before, after, str(self.path), str(self.path), n=0, lineterm="")
        )

    def _save(self) -> None:
        """Replace the file whole, behind any symlink, with the mode that it had. One left empty is deleted."""
        data = self._bom + self._text.replace("\n", self._newline).encode(self._encoding)
        draft = self._target.with_name(f".{self._target.name}.{uuid.uuid4().hex[:8]}")
        try:
            if not self._text and not self._stays_if_empty:
                return self.path.unlink(missing_ok=True)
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

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except json.JSONDecodeError as error:
            raise self._refusal(error.lineno, error.msg) from None
        except (ValueError, TOMLKitError, RecursionError) as error:
            # TOML's errors name their own line.
            raise self._refusal(None, str(error)) from None
        except Unfit as error:
            raise self._refusal(self._line_of(error.key), str(error)) from None

    def _document(self) -> JsonText:
        return JsonText(self._text if self._text.strip() else "{}\n")

    def _json(self, change: Change) -> str:
        change(value := self.settings())
        return self._document().changed_to(value) if value else self._text

    def _toml(self, change: Change) -> str:
        before = _toml_value(self._text)
        change(wanted := copy.deepcopy(before))
        if wanted == before:
            return self._text
        # A plain value at the top, or a table at the end, disturbs nothing. tomlkit may move tables, and misplaces
        # one among dotted keys.
        added = _added(before, wanted)
        tables = {key: value for key, value in added.items() if isinstance(value, dict)}
        directives = "".join(
            takewhile(lambda line: line.startswith("#:"), self._text.splitlines(keepends=True))
        )
        values = tomlkit.dumps({key: value for key, value in added.items() if key not in tables})
        text = directives + values + self._text.removeprefix(directives)
        if tables:
            text += ("" if not text else "\n" if text.endswith("\n") else "\n\n") + tomlkit.dumps(tables)
        if _means(text, wanted):
            return text
        return self._toml_edited(change, wanted)

    def _toml_without(self, place: Place) -> str:
        def remove(settings: Any) -> None:
            del at(settings, place[:-1])[place[-1]]

        remove(wanted := _toml_value(self._text))
        # tomlkit counts the comments above the next table as part of the one that goes.
        text = _without_lines(self._text, ".".join(map(str, place)))
        return text if _means(text, wanted) else self._toml_edited(remove, wanted)

    def _toml_edited(self, change: Change, wanted: dict[str, Any]) -> str:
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
        if not self.changed:
            return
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


def at(settings: Any, place: Place) -> Any:
    """The value at a place, or None."""
    try:
        return functools.reduce(operator.getitem, place, settings)
    except (LookupError, TypeError):
        return None


def _toml_value(text: str) -> dict[str, Any]:
    # As text, even a NaN equals itself.
    return tomllib.loads(text, parse_float=str)


def _without_lines(toml: str, name: str) -> str:
    """Less a plain value, or a table and those in it, if written the usual way. Every line of comment stays."""
    kept: list[str] = []
    table = ""
    for line in re.findall(r".*\n|.+", toml):
        if header := re.match(r"\s*\[+([^\]]*)\]", line):
            table = re.sub(r"""[\s"']""", "", header[1])
        is_ours = f"{table}.".startswith(f"{name}.") or (not table and line.partition("=")[0].strip() == name)
        if not is_ours or line.strip()[:1] in ("", "#"):
            kept.append(line)
        elif header and kept[-1:] == ["\n"]:
            kept.pop()
    return "".join(kept)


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
