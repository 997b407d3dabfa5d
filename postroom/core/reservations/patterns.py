"""Gitignore-style patterns: from what people type, to their one spelling. The CLI uses this too."""

import functools
import re
import unicodedata

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from postroom.core.errors import InvalidRequest

# One character of a name in a pattern: an escaped one, a set in brackets, or any other.
SIGN = re.compile(r"\\.|\[[!^]?\]?[^\]]*\]|.", re.DOTALL)
_OUTSIDE = re.compile(r"(^|[/\\])\.\.($|[/\\])|^~[\w-]*(/|$)|^[A-Za-z]:[/\\]")
_MISREAD = {
    r"^$": "is empty; give a path, or ** for every file",
    r"[\x00-\x1f\x7f]": "has a control character; give each pattern by itself",
    r"^[!#]": "starts with ! or #, so it covers nothing; for such a name, put a backslash first",
    r"(?<!\\)\{[^{},]*,[^{}]*\}": "has braces, which are not expanded; give each pattern by itself",
    r"(?<!\\)(\\\\)*\\[\w.]": "has a backslash before a name; write / between folders",
}
# Git and pathspec read such a set differently.
_ODD_SET = re.compile(r"\[.*(\[|--|&&|~~|\|\|)")


def spelled(typed: str) -> str:
    """Raises InvalidRequest, which names the pattern, unless it covers paths under the root."""
    text = unicodedata.normalize("NFC", typed).replace("\ufeff", "").lstrip()
    text = text if text.endswith("\\ ") else text.rstrip()
    check_inside(text)
    if fault := next((fault for signs, fault in _MISREAD.items() if re.search(signs, text)), None):
        raise InvalidRequest(f"The pattern {text[:200]!r} {fault}.")
    names = [name for name in text.split("/") if name not in ("", ".")]
    if not names:
        return "**"
    from_root = len(names) == 1 and "/" in text.rstrip("/")
    text = "/" * from_root + "/".join(names) + "/" * text.endswith("/")
    # Without its slash, `/!a/b` would be a negation.
    text = f"/{text}" if text[0] in "!#~" or text[0].isspace() or text[1:3] == ":/" else text
    if not _well_formed(text):
        raise InvalidRequest(
            f"The pattern {text[:200]!r} is malformed. If a bracket or a backslash is part of a name, "
            "put a backslash before it."
        )
    return text


def check_inside(path: str) -> None:
    if _OUTSIDE.search(path.strip()):
        raise InvalidRequest(
            f"The pattern {path[:200]!r} could leave the repository's root. Write it from the root, without `..`."
        )


def literal(path: str) -> str:
    """The pattern for just this file or folder, whose path is from the root."""
    inside = "/".join(name for name in path.split("/") if name not in ("", "."))
    escaped = GitIgnoreSpecPattern.escape(unicodedata.normalize("NFC", inside))
    return "/" + re.sub(r" $|\{", r"\\\g<0>", escaped)


def matches(pattern: str, path: str) -> bool:
    return _compiled(pattern).match_file(unicodedata.normalize("NFC", path)) is not None


def _well_formed(pattern: str) -> bool:
    if any(_ODD_SET.match(sign) for name in pattern.split("/") for sign in SIGN.findall(name)):
        return False
    # pathspec would drop the space.
    if pattern[-1].isspace() and not pattern.endswith("\\ "):
        return False
    try:
        return bool(_compiled(pattern).include)
    except (ValueError, re.error):
        return False


@functools.lru_cache(maxsize=4096)
def _compiled(pattern: str) -> GitIgnoreSpecPattern:
    return GitIgnoreSpecPattern(pattern)
