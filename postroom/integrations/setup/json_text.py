"""Changing a JSON text in place, so that its comments, layout and spelling stay as they are."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*")|,(?=\s*[\]}])')
_BETWEEN = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


@dataclass(frozen=True)
class _Member:
    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    """Its methods raise JSONDecodeError, which has the line, for what they cannot read or keep."""

    def __init__(self, text: str) -> None:
        self._text = text
        # The same text with its comments blanked, so that both have the same offsets.
        self._bare = _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
        indented = re.search(r'^([ \t]+)"', self._bare, re.MULTILINE)
        self._step = indented[1] if indented else "  "

    def value(self, *, trailing_commas: bool = False) -> Any:
        """Only OpenCode reads a comma after a last member, so a text that is to be changed may have none."""

        def blanked(found: re.Match[str]) -> str:
            if not (found[1] or trailing_commas):
                raise json.JSONDecodeError("Plain JSON has no trailing comma", self._text, found.start())
            return found[1] or " "

        return json.loads(_STRING_OR_LAST_COMMA.sub(blanked, self._bare))

    def changed_to(self, new: Any) -> str:
        text, start = self._text, len(self._bare) - len(self._bare.lstrip())
        for begin, end, replacement in reversed(list(self._splices(start, new))):
            text = text[:begin] + replacement + text[end:]
        return text

    def without(self, path: Sequence[str | int]) -> str:
        """The text less the member that these keys and indexes lead to, and its comma."""
        start = self._skip(0)
        for key in path:
            opening, members = start, self._members(start)
            member = next(one for one in members if one.key == key)
            start = member.value_start
        before, after = self._text[: member.start], self._text[member.end :]
        if member is not members[-1]:
            comma = self._bare.index(",", member.end) - member.end
            after = after[:comma] + after[comma + 1 :]
        elif len(members) > 1:
            comma = self._bare.index(",", members[-2].end)
            before = before[:comma] + before[comma + 1 :]
        elif not before[opening + 1 :].strip() and after.lstrip()[0] in "]}":
            return before.rstrip() + after.lstrip()
        # Its line goes with it, unless what follows would then join a comment on the line above.
        if not after.partition("\n")[0].strip():
            return before.rstrip() + after
        return before.rstrip(" ") + after if member is members[-1] else before + after.lstrip(" ")

    def _splices(self, start: int, new: Any) -> Iterator[tuple[int, int, str]]:
        """What to put between which offsets, in order, to turn the value at `start` into `new`."""
        old, end = _decode(self._bare, start)
        if json.dumps(old) == json.dumps(new):
            return
        wanted = _by_key(new)
        if wanted and type(old) is type(new) and _by_key(old).keys() <= wanted.keys():
            members = self._members(start)
            for member in members:
                yield from self._splices(member.value_start, wanted.pop(member.key))
            if wanted:
                yield from self._additions(start, end - 1, members, wanted)
        elif self._text[start:end] != self._bare[start:end]:
            raise json.JSONDecodeError("A comment in this value would be lost", self._text, start)
        else:
            yield start, end, self._written(new, self._margin(start))

    def _members(self, start: int) -> list[_Member]:
        members: list[_Member] = []
        at = self._skip(start + 1)
        while self._bare[at] not in "]}":
            key, key_end = _decode(self._bare, at) if self._bare[start] == "{" else (len(members), at)
            if any(member.key == key for member in members):
                raise json.JSONDecodeError(f"The key {key!a} is there twice", self._text, at)
            value_start = self._skip(key_end)
            members.append(_Member(key, at, value_start, _decode(self._bare, value_start)[1]))
            at = self._skip(members[-1].end)
        return members

    def _additions(
        self, start: int, close: int, members: list[_Member], added: dict[str | int, Any]
    ) -> Iterator[tuple[int, int, str]]:
        if members and "\n" not in self._text[members[-1].end : close]:
            # On the same line, so that taking them out again leaves the line as it was.
            values = added if self._bare[start] == "{" else list(added.values())
            yield members[-1].end, members[-1].end, f", {json.dumps(values, ensure_ascii=False)[1:-1]}"
            return
        outer = self._margin(start)
        own_line = members and "\n" in self._bare[start : members[-1].start]
        inner = self._margin(members[-1].start) if own_line else outer + self._step
        lines = ",".join(
            f"\n{inner}{json.dumps(key) + ': ' if isinstance(key, str) else ''}{self._written(value, inner)}"
            for key, value in added.items()
        )
        if members:
            yield members[-1].end, members[-1].end, ","
        # After any comment, which belongs to the member before it.
        at = len(self._text[:close].rstrip())
        yield at, at, lines + ("" if "\n" in self._text[at:close] else f"\n{outer}")

    def _written(self, value: Any, margin: str) -> str:
        return json.dumps(value, indent=self._step, ensure_ascii=False).replace("\n", f"\n{margin}")

    def _margin(self, at: int) -> str:
        line = self._text[self._text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _skip(self, at: int) -> int:
        between = _BETWEEN.match(self._bare, at)
        return between.end() if between else at


def _by_key(value: Any) -> dict[str | int, Any]:
    return (
        dict(value) if isinstance(value, dict) else dict(enumerate(value)) if isinstance(value, list) else {}
    )
