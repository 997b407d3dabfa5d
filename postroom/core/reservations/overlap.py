"""Whether some path could match two patterns. pathspec only matches a pattern with a path.

A pattern is a row of names, in which `**` is a gap, and a name is a row of signs, in which `*` is a gap. So one
comparison of rows serves for both. It never backtracks, whatever the patterns are.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from postroom.core.reservations import patterns

Item = TypeVar("Item")
# None is a gap. A sign is a plain character, or else a set in brackets.
Name = tuple[str | None, ...]

_ANY_NAME: Name = (None,)
_ANY_CHARACTER = "[!/]"
_EXTENSIONS = """bash c cc cfg cjs conf cpp cs css csv dart ex exs gif go gradle h hpp hs htm html ini ipynb java jpeg
jpg js json jsonl jsx kt lock lua md mdx mjs mod pdf php png proto py pyi rb rs rst scala scss sh sql sum svelte svg
swift tf toml ts tsv tsx txt vue xml yaml yml zig gitignore gitattributes"""
# Any name could be a folder's, and then `a.py` and `b.py` would share `a.py/b.py`. These are taken for files'.
_FILE_ENDINGS = (*(f".{one}" for one in _EXTENSIONS.split()), "Makefile", "Dockerfile", "LICENSE")


class _Pattern(NamedTuple):
    names: tuple[Name | None, ...]
    # What every path that it matches starts with.
    stem: str
    # The places of the names that look like a file's.
    files: tuple[int, ...]
    # What every file that it matches ends with, if its last name alone looks like a file's.
    ending: str


def conflict(one: str, other: str) -> bool:
    """For patterns that `patterns.spelled` or `patterns.literal` gave."""
    return _conflict(_parsed(one), _parsed(other))


def first_conflict(ours: Sequence[str], theirs: Sequence[str]) -> tuple[str, str] | None:
    """One of each list that conflict."""
    pairs = itertools.product(*([(text, _parsed(text)) for text in texts] for texts in (ours, theirs)))
    return next(((our, their) for (our, a), (their, b) in pairs if _conflict(a, b)), None)


def stem(texts: Iterable[str]) -> str:
    """What every path that these match starts with. Two lists conflict only if one's stem starts the other's."""
    stems = [_parsed(text).stem for text in texts] or [""]
    first, last = min(stems), max(stems)
    return first[: next((at for at, sign in enumerate(first) if sign != last[at]), None)]


def _conflict(a: _Pattern, b: _Pattern) -> bool:
    if not (a.stem.startswith(b.stem) or b.stem.startswith(a.stem)):
        return False
    if not (a.ending.endswith(b.ending) or b.ending.endswith(a.ending)):
        return False
    return _rows_meet(a.names, b.names, _names_meet) or _is_above(a, b) or _is_above(b, a)


def _is_above(a: _Pattern, b: _Pattern) -> bool:
    """Whether `a` could match a folder that holds something which `b` matches."""
    if len(a.names) - 1 in a.files:
        return any(_rows_meet(a.names, b.names[: place + 1], _names_meet) for place in b.files)
    return _rows_meet((*a.names, None, _ANY_NAME), b.names, _names_meet)


def _rows_meet(
    a: Sequence[Item | None], b: Sequence[Item | None], meet: Callable[[Item, Item], bool]
) -> bool:
    """Whether the gaps can be filled so that the rows agree, item by item."""

    def agree(one: Iterable[Item], other: Iterable[Item]) -> bool:
        return all(map(meet, one, other))

    fewer, more = sorted((_between_gaps(a), _between_gaps(b)), key=len)
    if not (agree(fewer[0], more[0]) and agree(reversed(fewer[-1]), reversed(more[-1]))):
        return False
    # If both have a gap, each one's can take all of the other's middle.
    if len(fewer) > 1:
        return True
    whole = fewer[0]
    if len(more) == 1:
        return len(whole) == len(more[0])
    start, end = len(more[0]), len(whole) - len(more[-1])
    for run in more[1:-1]:
        places = range(start, end - len(run) + 1)
        start = next((at for at in places if agree(run, whole[at : at + len(run)])), end + 1) + len(run)
    return start <= end


def _between_gaps(row: Sequence[Item | None]) -> list[list[Item]]:
    runs: list[list[Item]] = [[]]
    for item in row:
        if item is None:
            runs.append([])
        else:
            runs[-1].append(item)
    return runs


def _names_meet(a: Name, b: Name) -> bool:
    return _rows_meet(a, b, _signs_meet)


def _signs_meet(a: str, b: str) -> bool:
    if len(a) == len(b) == 1:
        return a == b
    return _ANY_CHARACTER in (a, b) or _set_meets(*sorted((a, b), key=len))


@functools.lru_cache(maxsize=4096)
def _set_meets(sign: str, brackets: str) -> bool:
    if len(sign) == 1:
        return patterns.matches(f"/_{brackets}_", f"_{sign}_")
    # Two sets are compared only where all the members of one can be listed.
    if not any(one.isascii() and one[1] not in "!^" for one in (sign, brackets)):
        return True
    return any(_set_meets(one, sign) and _set_meets(one, brackets) for one in map(chr, range(128)))


@functools.lru_cache(maxsize=16384)
def _parsed(text: str) -> _Pattern:
    written = text.removeprefix("/").split("/")
    if "/" not in text.removesuffix("/"):
        written.insert(0, "**")
    # A match covers all that is below it, so this last name stands for a folder's whole content.
    if written[-1] in ("", "**"):
        written[-1] = "*"
        while written[-2:] == ["**", "*"]:
            del written[-2]
    names = tuple(
        None if name == "**" else tuple(map(_sign, patterns.SIGN.findall(name))) for name in written
    )
    plain = [_plain(name or _ANY_NAME) for name in names]
    files = tuple(place for place, name in enumerate(plain) if name.endswith(_FILE_ENDINGS))
    ending = plain[-1].rpartition("\0")[2] if files == (len(names) - 1,) else ""
    return _Pattern(names, "/".join(plain).partition("\0")[0], files, ending)


def _sign(written: str) -> str | None:
    if written == "*":
        return None
    return _ANY_CHARACTER if written == "?" else written[-1] if written[0] == "\\" else written


def _plain(name: Name) -> str:
    """With NUL for each wildcard."""
    return "".join(sign if sign and len(sign) == 1 else "\0" for sign in name)
