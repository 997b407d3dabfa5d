"""What tools print around the names in a text, and is itself about nothing."""

import re

from graph.spellings import LIBRARY

_COLOUR = re.compile(r"(?:\x1b|\\(?:x1b|u001b|033))\[[\d;]{0,30}[mK]")
_TEST_PARAMETERS = re.compile(r"\b(test\w{0,200}+)\[[^\]\n]{0,200}+\]")
_LIBRARY_FRAME = re.compile(
    # Python's, with its line of source, and pytest's.
    rf'( {{0,20}}+)File "(?=[^"\n]{{0,300}}?{LIBRARY})[^"\n]{{1,600}}+", line \d++(?:, in \S++)?(?:\n\1 ++(?!File ).*)?'
    rf"|^(?=\S{{0,300}}?{LIBRARY})\S++(?<=:) in \S++(?:\n {{4}}.*)?"
    # JavaScript's and Java's.
    rf"|^[ \t]*+at (?=.{{0,300}}?{LIBRARY}|(?:javax?|jdk|sun)\.).*+(?<=[\d)])"
    # Go's, whose function is on the line above.
    rf"|^\S.*+(?<=\))\n\t(?=\S{{0,300}}?{LIBRARY})\S++",
    re.MULTILINE,
)
_BASE64 = re.compile(r"(?<![\w+/.])[A-Za-z\d+/]{40,}+(?!\.?\w)(?:\n[A-Za-z\d+/]++(?==|$))*+", re.MULTILINE)


def remove(text: str) -> str:
    """Colour codes, a test's parameters, a traceback's frames in libraries, and base64."""
    text = _TEST_PARAMETERS.sub(r"\1", _COLOUR.sub("", text.replace("\r\n", "\n")))
    return _BASE64.sub(lambda run: "," if _is_random(run[0]) else run[0], _LIBRARY_FRAME.sub(",", text))


def _is_random(run: str) -> bool:
    """A long path or name has the same characters as base64, but seldom both cases in such numbers."""
    rarer_case = min(sum(map(str.isupper, run)), sum(map(str.islower, run)))
    return rarer_case > len(run) / 4 and any(map(str.isdigit, run))
